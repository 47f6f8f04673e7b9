/* Reads, hashes and encodes a source's items on a pool of threads, and gives the results in order
 * to one taker. Items in hand, their encoding and the records that wait stay within a budget of
 * bytes. The item that the taker waits for is let past it, so that even a huge one gets through.
 * What is fetched ahead from a remote source has half as much again. */
#ifndef STOKER_PACK_PIPELINE_H
#define STOKER_PACK_PIPELINE_H

#include "pack/record_maker.h"
#include "pack/source.h"

typedef struct pipeline pipeline;

/* What it points to must outlive the pipeline. */
typedef struct {
  source *source;
  const schema *schema; /* of the source's fields. The workers read it, so it must not change */
  const stoker_pack_options *pack;
  uint64_t first_made; /* the items before this one are only hashed */
  int threads;
  size_t budget;
} pipeline_options;

typedef struct {
  stoker_status
      status; /* STOKER_ERROR_SOURCE if only this item is at fault, and STOKER_END after the last */
  char *key, *cause;   /* of a failure. NULL if memory ran out */
  uint64_t size, hash; /* of the values. The hash covers the key too */
  record_notes notes;
  record_builder record;
  byte_buffer names; /* as in record_maker */
  double share;
} item_result;

/* A budget that keeps this many threads busy with large photos, where the machine has the memory.
 */
size_t pipeline_default_budget(int threads);

stoker_status pipeline_start(const pipeline_options *options, pipeline **started,
                             stoker_error *error);

/* The next item's result, or NULL if it isn't ready by `deadline`, on clock_now. */
item_result *pipeline_peek(pipeline *pipeline, int64_t deadline);

/* Frees the result that pipeline_peek gave, and moves on. */
void pipeline_advance(pipeline *pipeline);

/* Waits for the items in hand, and frees everything. */
void pipeline_stop(pipeline *pipeline);

#endif
