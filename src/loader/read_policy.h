/* How far, and in what pieces, a loader reads ahead. None of this changes a sample. */
#ifndef STOKER_LOADER_READ_POLICY_H
#define STOKER_LOADER_READ_POLICY_H

#include "loader/recipe.h"
#include "loader/stretch.h"

enum { MOST_STRETCHES = 4, MOST_READERS = 384 };

typedef enum {
  READ_AHEAD_NEVER,
  READ_AHEAD_IF_SLOW, /* from memory, it would only add a copy */
  READ_AHEAD_ALWAYS,
  READ_AHEAD_WHOLE /* shard_copies holds it all, and the rest of the policy is unused */
} read_ahead_need;

typedef struct {
  read_ahead_need need;
  bool is_remote;
  stretch_rules rules;
  int stretches;                          /* that are held at once */
  int32_t first_stretch, longest_stretch; /* in samples. They double from one to the other */
  int64_t reach;                          /* the samples of the next epoch that may be read */
  size_t record_memory, gap_memory;       /* for what is held, and for reads that span gaps */
} read_policy;

/* False for a subset whose records do not rise. */
bool is_in_stored_order(const stoker_dataset *dataset);

/* `memory` is the option read_ahead. */
read_policy read_policy_choose(const recipe *recipe, const sample_order *order, uint64_t memory);

/* How many reads to have under way, with `now` the answer so far, after one of `bytes` took that
 * long beside `others`. `is_awaited` says that a worker has nothing to do. */
int read_policy_readers(const read_policy *policy, int now, int others, size_t bytes,
                        int64_t nanoseconds, bool is_awaited);

static inline int read_policy_first_readers(const read_policy *policy) {
  enum { FEWEST_REQUESTS = 16 };
  return policy->is_remote ? FEWEST_REQUESTS : 1;
}

#endif
