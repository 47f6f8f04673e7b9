/* Recovers the fields and the class lists of a damaged data set. Messages name their place. */
#ifndef STOKER_PACK_MEND_CLASSES_H
#define STOKER_PACK_MEND_CLASSES_H

#include "pack/mend/inventory.h"

/* Gives the fields that the shards share, as fields_join does. A shard with others is another data
 * set's: it becomes absent or, with the manifest lost, is refused. */
stoker_status recover_fields(inventory *inventory, schema *common, stoker_error *error);

/* Forgets a description that passes its checksum, but contradicts the data set or the other one. */
void vet_descriptions(const inventory *inventory, const schema *common, shard_ends *ends);

/* The description that names most of the classes that the shard's records may have, or NULL. */
const description *best_description(const inventory *inventory, const known_shard *shard);

/* Gives the fields with the classes of all the shards, numbered as in `classes_from` unless that is
 * NULL, and else as near as can be told to how they were. It warns of a guess. */
stoker_status recover_classes(const inventory *inventory, const schema *common,
                              const char *classes_from, const reporter *reporter, schema *numbered,
                              stoker_error *error);

#endif
