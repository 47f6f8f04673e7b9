/* Makes a record from one value for each field. A maker keeps its memory from one record to the
 * next, and each thread needs its own. Messages give the cause alone. */
#ifndef STOKER_PACK_RECORD_MAKER_H
#define STOKER_PACK_RECORD_MAKER_H

#include "format/schema.h"
#include "pack/shrink.h"

typedef enum {
  FAULT_OTHER,
  FAULT_MASK_SIZE, /* a mask decodes, but hasn't its image's size */
  FAULT_MASK_DEPTH /* a mask has values over 255, and its field is uint8 */
} record_fault;

/* What the maker noticed of its last record. */
typedef struct {
  uint16_t peak; /* the largest sample in its 16-bit images */
  bool was_shrunk;
  bool has_deep_mask; /* one with values over 255 */
  size_t field;       /* that failed */
  record_fault fault;
} record_notes;

/* Set the first two members, and zero the rest. */
typedef struct {
  const schema *schema;
  shrink_options shrinking;
  shrinker *shrinker;
  record_builder record;
  byte_buffer names; /* of classes that came by name: each a u16 field, the name and a zero */
  record_notes notes;
} record_maker;

shrink_options shrink_options_of(const stoker_pack_options *options);

/* About the most memory that making the record will take. */
size_t record_memory(const record_maker *maker, const stoker_value *values);

/* Replaces `maker->record`. A class that is given by name is left as -1, for destination_number. A
 * bad file is STOKER_ERROR_SOURCE, and a value that doesn't suit its field STOKER_ERROR_ARGUMENT.
 */
stoker_status record_make(record_maker *maker, const char *key, const stoker_value *values,
                          stoker_error *error);

/* Frees its memory. It can still be used. */
void record_maker_free(record_maker *maker);

#endif
