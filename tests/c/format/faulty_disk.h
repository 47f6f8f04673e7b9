/* A table of local file operations that fails on request, fills up, and can lose what was not
 * synced. One thread at a time may change files through it. It keeps what was removed in the folder
 * "limbo", in the current directory. */
#ifndef STOKER_TESTS_FORMAT_FAULTY_DISK_H
#define STOKER_TESTS_FORMAT_FAULTY_DISK_H

#include "fixtures.h"

typedef enum {
  DISK_SOUND,
  DISK_FAILS_ONCE, /* operation `at` gives EIO, a write after half of its bytes. Reads count too */
  DISK_STOPS,      /* from change `at` on, nothing changes, as for a process that was killed */
  DISK_FILLS       /* there is room for `at` more bytes, and for those that are removed */
} disk_fault;

typedef struct {
  io_table table;
  disk_fault fault;
  int64_t at;
  int64_t steps; /* operations that have counted towards `at` */
  bool has_struck;
  int shards_made, shards_synced;
  byte_buffer unsynced; /* what a loss of power may undo */
} faulty_disk;

void disk_open(faulty_disk *disk);

/* Starts the counts again. Operations are counted from 1. What is unsynced stays so. */
void disk_set_fault(faulty_disk *disk, disk_fault fault, int64_t at);

/* Undoes the changes to files and to directories that were not synced. With seed 0 that is all of
 * them, and with another a random choice, as a disk may write them in any order. */
void disk_lose_power(faulty_disk *disk, uint64_t seed);

void disk_close(faulty_disk *disk);

#endif
