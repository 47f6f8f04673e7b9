/* Which record stands where in an epoch. Order is a function, not a state: all ranks share one
 * sequence of positions, and rank r of W takes r, r + W, and so on. A sample depends only on the
 * seed, the epoch and its position, but for block shuffling, whose record depends on a plan too.
 * Saved loader states depend on these exact values. */
#ifndef STOKER_LOADER_ORDER_H
#define STOKER_LOADER_ORDER_H

#include <stdbool.h>
#include <stdint.h>

#include "loader/blocks.h"
#include "loader/weights.h"

enum { ORDER_VERSION = 1 };

typedef struct {
  int64_t size; /* of an epoch, for all ranks together */
  uint64_t seed;
  int32_t batch_size, rank, world_size;
  bool shuffle, pad, drop_last;
  const record_weights *weights; /* if not NULL, these take the place of shuffling */

  bool in_blocks;
  block_plan blocks;
  const int64_t *as_stored; /* if not NULL, blocks are made of these indices, not of 0, 1, ... */
  bool is_resumed;          /* then one epoch has the plan that a state brought */
  int64_t resumed_epoch;
  block_plan resumed;
} sample_order;

/* Where a batch starts: after `position` samples of all ranks together. */
typedef struct {
  int64_t epoch, position;
} order_place;

typedef struct sample {
  int64_t index;     /* in the data set */
  uint64_t key;      /* of its random draws */
  bool valid;        /* false for padding */
  order_place place; /* its own */
} sample;

static inline const block_plan *order_blocks(const sample_order *order, int64_t epoch) {
  return order->is_resumed && epoch == order->resumed_epoch ? &order->resumed : &order->blocks;
}

/* This rank's samples from `position` to the end of the epoch. */
int64_t order_samples(const sample_order *order, int64_t position);

/* This rank's batches from `position` to the end of the epoch. */
int64_t order_batches(const sample_order *order, int64_t position);

/* The rows of the batch at `position`, where order_batches is not 0. */
int32_t order_rows(const sample_order *order, int64_t position);

/* The place `batches` batches later in the same epoch. */
order_place order_advance(const sample_order *order, order_place place, int64_t batches);

/* `place`, or the next epoch's start if this one has no batch left. */
order_place order_next_with_batch(const sample_order *order, order_place place);

sample order_sample(const sample_order *order, order_place place, int32_t row);

/* The key of what is drawn for a batch as a whole. */
uint64_t order_batch_key(const sample_order *order, order_place place);

#endif
