/* stoker_pack, with what the command and the tests need besides. */
#ifndef STOKER_PACK_PACK_H
#define STOKER_PACK_PACK_H

#include "io/io.h"
#include "pack/source.h"

typedef struct {
  const char *source, *out;
  const stoker_pack_options *options; /* may be NULL */
  const io_table *io;                 /* for a local data set. NULL: local files */
  size_t budget;                      /* of bytes in flight. 0: the default */
} pack_request;

typedef struct {
  char name[SPLIT_NAME_SIZE]; /* empty for `out` itself */
  stoker_pack_progress counts;
  int64_t shrunk;
  size_t class_count;
  bool was_there; /* it held these very records, so nothing was written */
} split_summary;

typedef struct {
  size_t count;
  split_summary splits[MOST_SPLITS];
} pack_summary;

stoker_status pack_source(const pack_request *request, pack_summary *summary, stoker_error *error);

#endif
