/* A table of file operations that turns small reads into few long ones, for those who go through
 * files from start to end. It only opens, reads, closes and lists. One thread at a time may use it,
 * and it must not move. */
#ifndef STOKER_PACK_MEND_LONG_READS_H
#define STOKER_PACK_MEND_LONG_READS_H

#include "io/io.h"

typedef struct {
  const void *file; /* NULL if it holds nothing */
  uint64_t offset, last_use;
  byte_buffer bytes;
} read_run;

/* A shard's records, description, keys and index are each read in order, side by side. */
enum { RUNS_HELD = 4 };

typedef struct {
  io_table table;
  const io_table *inner;
  read_run runs[RUNS_HELD];
  uint64_t uses;
} long_reads;

void long_reads_init(long_reads *reads, const io_table *inner);

/* Frees what it holds of the files. It may still be used. */
void long_reads_free(long_reads *reads);

#endif
