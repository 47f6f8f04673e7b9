/* A data set of numbered arrays, read through a table that counts its reads and can hold or fail
 * them. A failure fails the test. */
#ifndef STOKER_TESTS_WATCHED_SET_H
#define STOKER_TESTS_WATCHED_SET_H

#include <stdatomic.h>

#include "../loader/fixture.h"
#include "io/io.h"

enum { SET_RECORDS = 3000, SET_SHARDS = 3, VALUE_WORDS = 250 };

/* These two are for cmocka_run_group_tests. */
int watched_set_make(void **state);
int watched_set_remove(void **state);

typedef struct {
  io_table io;
  stoker_dataset *dataset;
  _Atomic int64_t reads, bytes;
  /* Those that begin at a record. An index page is read again while another thread loads it, so
   * the count of all reads depends on the scheduler. */
  _Atomic int64_t record_reads;
  atomic_int under_way, most_under_way;
  /* Each read lasts this long. */
  _Atomic int64_t pause_nanoseconds;
  /* A read that covers the middle of this record fails with EIO or, if `garbles`, is wrong there.
   * -1 for none. */
  _Atomic int64_t bad_record;
  bool garbles;
} watched_set;

watched_set *watched_open(bool is_remote);
void watched_close(watched_set *set);
int64_t watched_total_bytes(const watched_set *set);

/* Asks for "value", "label", "index" and "valid". */
stoker_loader_options watched_options(stoker_shuffle shuffle);

/* Checks that each row holds the record that it names, and appends the indices of the valid ones.
 * `records` gives a subset's choice, or is NULL. Releases the batch. */
void take_rows(stoker_batch *batch, const int64_t *records, int64_t *indices, int64_t *count);

#endif
