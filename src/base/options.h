/* Public options structs, which a caller may know in an older and shorter form. */
#ifndef STOKER_BASE_OPTIONS_H
#define STOKER_BASE_OPTIONS_H

#include "base/error.h"

/* Fills the caller's `size` bytes from the defaults, and sets its struct_size. */
void options_init(void *options, size_t size, const void *defaults, size_t known_size);

/* Lays the caller's options, which may be NULL, over `known`, which holds the defaults. Fails if
 * they were not initialised, or set something that this library is too old to know. */
stoker_status options_read(void *known, size_t known_size, const void *options,
                           stoker_error *error);

#endif
