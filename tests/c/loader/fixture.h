/* Data sets on disk, and loaders over them, through the public API. A failure fails the test. */
#ifndef STOKER_TESTS_LOADER_FIXTURE_H
#define STOKER_TESTS_LOADER_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>

#include "support/images.h"

#include <cmocka.h>

enum { CLASS_COUNT = 3 };

extern stoker_error last_error;

void expect_ok(stoker_status status);

typedef struct {
  char directory[256], path[300];
  stoker_dataset *dataset;
} fixture;

/* Starts a data set of several shards in a new directory. Add records to `*writer`, and then call
 * fixture_finish. */
fixture *fixture_start(const stoker_field *fields, size_t count, stoker_writer **writer);
void fixture_finish(fixture *packed, stoker_writer *writer);

/* Packs the files, with label i % CLASS_COUNT for file i. */
fixture *fixture_make(const byte_buffer *files, size_t count);
void fixture_free(fixture *packed);

stoker_loader_options usual_options(void);
stoker_loader *make_loader(const fixture *packed, const stoker_loader_options *options);

/* NULL at the end of the epoch. */
stoker_batch *next_batch(stoker_loader *loader);

#endif
