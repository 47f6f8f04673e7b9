/* What a file holds, as its own library reads it. A failure ends the test program. */
#ifndef STOKER_TESTS_REFERENCE_H
#define STOKER_TESTS_REFERENCE_H

#include "support/images.h"

/* Everything but the entropy coding, as bytes to compare: the frame, the tables, the coefficients,
 * the APPn and COM segments and the trailer. */
byte_buffer test_jpeg_essence(byte_span file);

/* Likewise: all the samples, and all the bytes that aren't in IDAT chunks. */
byte_buffer test_png_essence(byte_span file);

/* Whether each block keeps to the limits that docs/format.md sets for tiles. */
bool test_jpeg_is_in_range(byte_span file);

#endif
