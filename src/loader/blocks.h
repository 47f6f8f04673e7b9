/* The order of block shuffling, as a function of the position. docs/shuffling.md specifies it, and
 * saved loader states depend on its exact values.
 *
 * An epoch's records lie in shuffled blocks. A round takes the next stretch of them, and gives each
 * rank one piece, its window. A window is split into lanes, which are shuffled within themselves
 * and take turns. So what a round has left is the end of each lane, and still lies in runs. */
#ifndef STOKER_LOADER_BLOCKS_H
#define STOKER_LOADER_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

enum {
  MAX_ROUNDS = 16,
  EPOCH_PARTS = 10 /* the first round takes at most one of these */
};

/* It deals the positions from `start` up to `cut` to its ranks. Those from there up to `end` are
 * what its lanes have left, lane by lane, for later rounds to deal again. */
typedef struct {
  int64_t start, cut, end, ranks;
} block_round;

typedef struct {
  int64_t size, ranks;
  int64_t block, window; /* in records */
  /* Rounds that a restored state brought, oldest first. This plan's own begin at `start`. */
  block_round rounds[MAX_ROUNDS];
  int round_count;
  int64_t start;
} block_plan;

/* For `size` records of about `record_size` bytes, of which a rank holds `memory` bytes at most. */
block_plan blocks_plan(int64_t size, int64_t ranks, uint64_t record_size, uint64_t memory);

/* The number of the record at `position`, which is below the size. */
int64_t blocks_record(const block_plan *plan, uint64_t key, int64_t position);

/* Where the round that deals `position` stops dealing. */
int64_t blocks_round_end(const block_plan *plan, int64_t position);

/* Gives the rounds that decide what is left at `position`, and their number. */
int blocks_save(const block_plan *plan, int64_t position, block_round rounds[MAX_ROUNDS]);

/* Makes a fresh plan go on from what another saved. False if no plan can have saved that. */
bool blocks_restore(block_plan *plan, int64_t position, int64_t block, const block_round *rounds,
                    int count);

#endif
