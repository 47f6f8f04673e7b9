/* The types of a stored array's elements. */
#ifndef STOKER_FORMAT_ELEMENT_H
#define STOKER_FORMAT_ELEMENT_H

#include <stdbool.h>

#include "base/error.h"

/* Such as "float32". It is empty, and the size is 0, for a type that can't be stored. */
const char *element_name(stoker_dtype dtype);
size_t element_size(stoker_dtype dtype);

/* STOKER_DTYPE_AUTO if `name` is NULL or unknown. */
stoker_dtype element_find(const char *name);

/* The bytes of an array field's value or, if its first size is open, of one row of it. */
size_t array_fixed_size(const stoker_field *field);

/* Gives the shape of an array field's value of `size` bytes. False if no value has that size. */
bool array_shape_of(const stoker_field *field, size_t size, int64_t shape[7]);

#endif
