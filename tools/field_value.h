/* Reads the fields of an open record. Messages give the cause alone. */
#ifndef STOKER_TOOLS_FIELD_VALUE_H
#define STOKER_TOOLS_FIELD_VALUE_H

#include "format/store.h"

/* Gives classes, with the manifest's numbers, an array of a length that fits, text or bytes. */
stoker_status field_value_read(store *store, const store_row *row, record_reader *reader,
                               size_t field, byte_buffer *value, bool *has_value,
                               stoker_error *error);

/* Makes a file of an image, a mask, an array, text or bytes. `extension` gets the one that suits
 * it, or NULL if the record has no value. */
stoker_status field_file_make(store *store, const store_row *row, record_reader *reader,
                              size_t field, byte_buffer *file, const char **extension,
                              stoker_error *error);

#endif
