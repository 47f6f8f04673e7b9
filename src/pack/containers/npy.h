/* NumPy's .npy files. */
#ifndef STOKER_PACK_CONTAINERS_NPY_H
#define STOKER_PACK_CONTAINERS_NPY_H

#include <stdbool.h>

#include <stoker/stoker.h>

#include "base/bytes.h"

/* Sets the field's dtype, ndim and shape, and finds the elements. False unless the file is whole
 * and holds a little-endian array in C order, of a type and rank that a field can have. */
bool npy_parse(byte_span file, stoker_field *field, byte_span *elements);

#endif
