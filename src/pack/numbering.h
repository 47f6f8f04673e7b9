/* Decides the class lists of manifests. Shards keep lists of their own, so this changes no record.
 * All zeros is an empty numbering. */
#ifndef STOKER_PACK_NUMBERING_H
#define STOKER_PACK_NUMBERING_H

#include "format/schema.h"
#include "pack/name_list.h"

typedef struct {
  name_list *lists; /* one for each field */
  size_t field_count;
  char *origin; /* the data set that the lists come from, if they may gain no class */
} numbering;

/* Starts with empty lists or, unless `classes_from` is NULL, with that data set's. */
stoker_status numbering_start(numbering *numbering, const schema *fields, const char *classes_from,
                              stoker_error *error);

/* Adds the classes that are new, in their order. Fails, naming them, if there is an origin. */
stoker_status numbering_add(numbering *numbering, const schema *fields, stoker_error *error);

/* Adds the classes that are new in any of these, sorted. */
stoker_status numbering_add_sorted(numbering *numbering, const schema *const *schemas, size_t count,
                                   name_order order, stoker_error *error);

/* Copies the fields with the numbering's classes. */
stoker_status numbering_apply(const numbering *numbering, const schema *fields, schema *numbered,
                              stoker_error *error);

void numbering_free(numbering *numbering);

#endif
