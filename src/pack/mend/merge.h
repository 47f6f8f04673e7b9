/* stoker_merge, with what the command and the tests need besides. */
#ifndef STOKER_PACK_MEND_MERGE_H
#define STOKER_PACK_MEND_MERGE_H

#include "io/io.h"
#include "pack/source.h"

typedef struct {
  const char *const *parts;
  size_t count;
  const char *out;
  const stoker_pack_options *options; /* may be NULL */
  const io_table *io;                 /* for local paths */
} merge_request;

typedef struct {
  char name[SPLIT_NAME_SIZE]; /* empty if there are no splits */
  uint64_t records, bytes;
  size_t shards, copied; /* the others were linked, or copied by their server */
  bool was_there;        /* the output held this merge already */
} merged_split;

typedef struct {
  size_t count, class_count;
  merged_split splits[MOST_SPLITS];
} merge_summary;

stoker_status merge_parts(const merge_request *request, merge_summary *summary,
                          stoker_error *error);

#endif
