/* Reads, hashes and encodes a source's files on a pool of threads, and gives the results in order
 * to one taker. Files in hand, their encoding and the records that wait stay within a budget of
 * bytes. The file that the taker waits for is let past it, so that even a huge one gets through. */
#ifndef STOKER_PACK_PIPELINE_H
#define STOKER_PACK_PIPELINE_H

#include "format/record_builder.h"
#include "pack/source.h"

typedef struct pipeline pipeline;

typedef struct {
  const char *root;     /* the source's folder */
  const source *source; /* both must outlive the pipeline */
  stoker_store how;
  bool hash_only; /* make no records */
  int threads;
  size_t budget;
} pipeline_options;

typedef struct {
  stoker_status status; /* STOKER_ERROR_SOURCE if only this file is at fault */
  char *cause;          /* of a failure, without the file's name. NULL if memory ran out */
  uint64_t size, hash;  /* of the file, or zeros if it can't be read */
  record_builder record;
} file_result;

/* A budget that keeps this many threads busy with large photos, where the machine has the memory.
 */
size_t pipeline_default_budget(int threads);

stoker_status pipeline_start(const pipeline_options *options, pipeline **started,
                             stoker_error *error);

/* The next file's result, or NULL if it isn't ready by `deadline`, on clock_now. */
file_result *pipeline_peek(pipeline *pipeline, int64_t deadline);

/* Frees the result that pipeline_peek gave, and moves on. */
void pipeline_advance(pipeline *pipeline);

/* Waits for the files in hand, and frees everything. */
void pipeline_stop(pipeline *pipeline);

#endif
