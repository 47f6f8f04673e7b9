#include "loader/read_policy.h"

#include "base/threads.h"
#include "format/shard_reader.h"

enum {
  LOCAL_EXTENT = 8 << 20,
  REMOTE_EXTENT = 4 << 20,
  LOCAL_GAP = 1 << 20, /* what a hard disk reads in the time of a seek */
  REMOTE_GAP = 64 << 10,
  GAP_SHARE = 8, /* of the memory */

  /* With fewer records, or larger ones, system calls are too small a part of an epoch. */
  FEWEST_COPIED = 2048,
  LARGEST_COPIED = 8 << 10,

  FIRST_STRETCH = 256,
  LONGEST_STRETCH = 16384,
  /* The whole index is worth reading if all ranks' copies are this small a share of the data. */
  SMALL_INDEX_SHARE = 20,

  /* No hard disk is this fast, so reads side by side cost no seeks. */
  SOLID_STATE_BYTES_PER_MS = 400000,
  SOLID_STATE_READERS = 4,
  REQUESTS_PER_SECOND = 13000
};

static bool reads_records(const recipe *recipe) {
  for (size_t i = 0; i < recipe->output_count; i++) {
    output_kind kind = recipe->outputs[i].kind;
    bool is_in_index = kind == OUTPUT_INTEGER || kind == OUTPUT_ONE_HOT || kind == OUTPUT_INDEX ||
                       kind == OUTPUT_VALID;
    if (!is_in_index)
      return true;
  }
  return false;
}

bool is_in_stored_order(const stoker_dataset *dataset) {
  for (int64_t i = 1; dataset->records && i < dataset->size; i++)
    if (dataset->records[i] < dataset->records[i - 1])
      return false;
  return true;
}

static bool is_worth_copying(const stoker_dataset *dataset, int32_t ranks, uint64_t memory) {
  /* Each rank would hold it all, and they may share a host. */
  return dataset->size >= FEWEST_COPIED && dataset_record_size(dataset) <= LARGEST_COPIED &&
         store_manifest(dataset->store)->bytes <= memory / ranks;
}

static read_ahead_need need_of(const recipe *recipe, const sample_order *order, uint64_t memory) {
  if (!recipe->dataset->store || !order_batches(order, 0) || !reads_records(recipe))
    return READ_AHEAD_NEVER;
  if (order->in_blocks || dataset_is_remote(recipe->dataset))
    return READ_AHEAD_ALWAYS;
  if (is_worth_copying(recipe->dataset, order->world_size, memory))
    return READ_AHEAD_WHOLE;
  /* Scattered local records are better announced to the kernel, which can sort them. */
  bool has_runs = !order->shuffle && order->world_size == 1 && is_in_stored_order(recipe->dataset);
  return has_runs ? READ_AHEAD_IF_SLOW : READ_AHEAD_NEVER;
}

static stretch_rules rules_for(const stoker_dataset *dataset, const sample_order *order,
                               size_t room) {
  bool is_remote = dataset_is_remote(dataset), is_scattered = order->shuffle && !order->in_blocks;
  uint64_t row_size = sizeof(index_row) + dataset->schema->columns_size;
  bool index_is_small =
      row_size * order->world_size * SMALL_INDEX_SHARE <= dataset_record_size(dataset);
  return (stretch_rules){
      .longest_extent = MIN(is_remote ? REMOTE_EXTENT : LOCAL_EXTENT, room),
      .gappy_piece = MIN(is_remote ? REMOTE_EXTENT : LOCAL_GAP, room),
      .longest_gap = is_remote ? REMOTE_GAP : LOCAL_GAP,
      /* Never across a block, which may be another rank's. */
      .nearness = order->in_blocks ? MAX(order->blocks.block / 2, 1) : !is_scattered,
      .wide_index = store_holds_whole_index(dataset->store) && (is_scattered || index_is_small),
      .in_file_order = order->in_blocks};
}

read_policy read_policy_choose(const recipe *recipe, const sample_order *order, uint64_t memory) {
  const stoker_dataset *dataset = recipe->dataset;
  read_policy policy = {.need = need_of(recipe, order, memory),
                        .is_remote = dataset_is_remote(dataset)};
  if (policy.need == READ_AHEAD_NEVER || policy.need == READ_AHEAD_WHOLE)
    return policy;
  uint64_t record_size = dataset_record_size(dataset);
  uint64_t bookkeeping = STRETCH_BOOKKEEPING + dataset->schema->columns_size;
  if (order->in_blocks) {
    policy.stretches = 2;
    /* A window that doesn't fit is taken in parts. The last may have a sample of padding. */
    uint64_t fitting = (memory - 2 * (memory / GAP_SHARE)) / (record_size + 2 * bookkeeping);
    policy.longest_stretch = (int32_t)MAX(MIN((int64_t)fitting, order->blocks.window + 1), 1);
    policy.first_stretch = policy.longest_stretch;
    policy.reach = blocks_round_end(&order->blocks, 0) / order->world_size;
  } else {
    uint64_t fitting = memory / (MOST_STRETCHES + 1) / (record_size + bookkeeping);
    policy.stretches = MOST_STRETCHES;
    policy.longest_stretch = (int32_t)MAX(MIN(fitting, LONGEST_STRETCH), 1);
    policy.first_stretch = MIN(policy.longest_stretch, FIRST_STRETCH);
    policy.reach = order->size / order->world_size / EPOCH_PARTS;
  }
  uint64_t samples = policy.stretches * MIN(policy.longest_stretch, order_samples(order, 0));
  policy.gap_memory = memory / GAP_SHARE;
  uint64_t left = memory - policy.gap_memory;
  left -= MIN(left, samples * bookkeeping);
  /* Records are held in a ring, all of which is touched in time. */
  policy.record_memory = MIN(left, 2 * samples * record_size + LOCAL_EXTENT);
  policy.rules = rules_for(dataset, order, MIN(policy.gap_memory, policy.record_memory / 2));
  if (policy.record_memory <= 2 * record_size)
    policy.need = READ_AHEAD_NEVER;
  return policy;
}

int read_policy_readers(const read_policy *policy, int now, int others, size_t bytes,
                        int64_t nanoseconds, bool is_awaited) {
  if (policy->is_remote) {
    int64_t hiding = nanoseconds / (NANOSECONDS_PER_SECOND / REQUESTS_PER_SECOND);
    return is_awaited ? (int)MAX(now, MIN(hiding, MOST_READERS)) : now;
  }
  if (!bytes)
    return now;
  double rate = (double)bytes * (others + 1) * NANOSECONDS_PER_MS / (double)MAX(nanoseconds, 1);
  return rate > SOLID_STATE_BYTES_PER_MS ? SOLID_STATE_READERS : 1;
}
