/* stoker_pack, with what the command and the tests need besides. */
#ifndef STOKER_PACK_PACK_H
#define STOKER_PACK_PACK_H

#include "io/io.h"

typedef struct {
  const char *source, *out;
  const stoker_pack_options *options; /* may be NULL */
  const io_table *io;                 /* for the data set. NULL: local files */
  size_t budget;                      /* of bytes in flight. 0: the default */
} pack_request;

typedef struct {
  stoker_pack_progress counts;
  size_t class_count;
  bool was_there; /* `out` held this very data set, so nothing was written */
} pack_summary;

stoker_status pack_folder(const pack_request *request, pack_summary *summary, stoker_error *error);

#endif
