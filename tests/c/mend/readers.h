/* Reads the records of one shard of a specimen as users do: value by value, and by a loader. */
#ifndef STOKER_TESTS_MEND_READERS_H
#define STOKER_TESTS_MEND_READERS_H

#include "specimen.h"

/* Hashes of what each record gave, or 0 where it gave an error. */
typedef struct {
  uint64_t values[MOST_RECORDS], samples[MOST_RECORDS];
} readings;

/* Fails the test at an error that doesn't name a damaged shard and the record. */
void read_shard(const stoker_dataset *dataset, const specimen_shard *shard, readings *readings);

/* Fails the test if anything differs that is not an error. Gives whether there was an error. */
bool assert_right_or_refused(const stoker_dataset *dataset, const specimen_shard *shard,
                             const readings *expected);

#endif
