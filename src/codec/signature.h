#ifndef STOKER_CODEC_SIGNATURE_H
#define STOKER_CODEC_SIGNATURE_H

#include "base/bytes.h"
#include "base/error.h"

/* Tells SOURCE_JPEG or SOURCE_PNG from a file's first bytes. Anything else is STOKER_ERROR_SOURCE,
 * with the format's name if it is known. */
stoker_status signature_identify(byte_span file, uint8_t *source, stoker_error *error);

#endif
