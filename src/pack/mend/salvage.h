/* Writes the intact records of one damaged shard as a new shard, and tells of the others. A shard
 * that has lost no record gets the bytes that it was packed with. Messages name their place. */
#ifndef STOKER_PACK_MEND_SALVAGE_H
#define STOKER_PACK_MEND_SALVAGE_H

#include "format/store_writer.h"
#include "pack/mend/repair.h"
#include "pack/mend/search.h"

/* What lasts from one shard to the next. */
typedef struct {
  const repair_request *request;
  repair_summary *summary;
  reporter *reporter;
  inventory *inventory;
  const io_table *reads; /* the inventory's table, in long runs */
  const schema *fields;
  store_writer *writer;
  uint64_t first_record; /* the next shard's, or NOT_KNOWN */
} salvage;

stoker_status salvage_shard(salvage *salvage, known_shard *shard, stoker_error *error);

/* Tells of the shards from number `first` to before `end`, of which nothing is known. */
void salvage_pass_over(salvage *salvage, uint64_t first, uint64_t end);

#endif
