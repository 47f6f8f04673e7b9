/* A copy of a data set in the folder "set", to be damaged, with what it held before. */
#ifndef STOKER_TESTS_MEND_SPECIMEN_H
#define STOKER_TESTS_MEND_SPECIMEN_H

#include "fixtures.h"
#include "pack/mend/repair.h"

enum { MOST_SHARDS = 8, MOST_RECORDS = 256 };

#define MANIFEST "set/manifest.json"

/* Enough of a record to tell whether another is the same. */
typedef struct {
  char key[32];
  uint64_t content; /* a hash of all but its class */
  uint64_t class;   /* a hash of its class's name, or 0 */
  int64_t label;
} record_digest;

typedef struct {
  short_path path;
  byte_buffer bytes;
  size_t first, end; /* its records */
  uint64_t description_at;
} specimen_shard;

typedef struct {
  byte_buffer manifest;
  specimen_shard shards[MOST_SHARDS];
  size_t shard_count, count;
  struct {
    record_digest digest;
    uint64_t offset, size;
  } records[MOST_RECORDS];
} specimen;

/* Copies one of the committed data sets of version 1 or, for NULL, takes what is in "set". */
specimen *specimen_make(const char *name);
void specimen_free(specimen *specimen);

/* Undoes all damage. */
void specimen_restore(const specimen *specimen);

/* What the last repair told and warned of, a line each. */
extern char told[];

/* Repairs "set" as "out", reading through `from` and writing through `io`. */
stoker_status repair_through(const io_table *from, const io_table *io, repair_summary *summary);

/* Marks the records whose bytes are no longer where they were, by comparing the files. */
void find_touched(const specimen *specimen, bool touched[MOST_RECORDS]);

/* Fails unless "out" is intact, and holds exactly the records that are not `lost`, in order. */
void assert_saved(const specimen *specimen, const bool lost[MOST_RECORDS],
                  const repair_summary *summary);

/* Repairs "set", which must lose exactly these. */
repair_summary assert_repair_loses(const specimen *specimen, const bool lost[MOST_RECORDS]);

/* 1 if STOKER_ALL_FAULTS is set, so that sweeps pass over nothing. */
size_t stride_of(size_t usual);

#endif
