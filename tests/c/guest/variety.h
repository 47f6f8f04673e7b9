/* A small data set with every codec and every kind of field. */
#ifndef STOKER_TESTS_GUEST_VARIETY_H
#define STOKER_TESTS_GUEST_VARIETY_H

#include "fixtures.h"

enum { VARIETY_RECORDS = 8 };

/* For cmocka_run_group_tests. They make and free its files in memory. */
int variety_make_files(void **state);
int variety_free_files(void **state);

/* Writes it in several shards, and allocates nothing itself. `options` may be NULL. */
stoker_status variety_write(const char *out, const stoker_pack_options *options);

#endif
