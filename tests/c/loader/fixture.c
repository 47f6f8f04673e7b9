#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/remove_tree.h"

stoker_error last_error;

void expect_ok(stoker_status status) {
  if (status != STOKER_OK)
    fail_msg("status %d: %s", status, last_error.message);
}

fixture *fixture_start(const stoker_field *fields, size_t count, stoker_writer **writer) {
  fixture *packed = test_allocate(sizeof *packed);
  snprintf(packed->directory, sizeof packed->directory, "/tmp/stoker-test-XXXXXX");
  assert_non_null(mkdtemp(packed->directory));
  snprintf(packed->path, sizeof packed->path, "%s/set.stoker", packed->directory);
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.shard_size = 64 << 10;
  expect_ok(stoker_writer_open(packed->path, fields, count, &options, writer, &last_error));
  return packed;
}

void fixture_finish(fixture *packed, stoker_writer *writer) {
  expect_ok(stoker_writer_commit(writer, &last_error));
  stoker_writer_close(writer);
  expect_ok(stoker_dataset_open(packed->path, NULL, &packed->dataset, &last_error));
}

fixture *fixture_make(const byte_buffer *files, size_t count) {
  static const char *const classes[CLASS_COUNT] = {"ash", "birch", "cedar"};
  const stoker_field fields[] = {{.name = "image", .type = STOKER_FIELD_IMAGE},
                                 {.name = "label",
                                  .type = STOKER_FIELD_CLASS,
                                  .classes = classes,
                                  .class_count = CLASS_COUNT}};
  stoker_writer *writer;
  fixture *packed = fixture_start(fields, COUNT_OF(fields), &writer);
  for (size_t i = 0; i < count; i++) {
    char key[32];
    snprintf(key, sizeof key, "image-%zu", i);
    stoker_value values[] = {{.data = files[i].data, .size = files[i].size},
                             {.number = (int64_t)(i % CLASS_COUNT)}};
    expect_ok(stoker_writer_add(writer, key, values, &last_error));
  }
  fixture_finish(packed, writer);
  return packed;
}

void fixture_free(fixture *packed) {
  stoker_dataset_close(packed->dataset);
  remove_tree(packed->directory);
  free(packed);
}

stoker_loader_options usual_options(void) {
  stoker_loader_options options;
  stoker_loader_options_init(&options, sizeof options);
  return options;
}

stoker_loader *make_loader(const fixture *packed, const stoker_loader_options *options) {
  stoker_loader *loader;
  expect_ok(stoker_loader_create(packed->dataset, options, &loader, &last_error));
  return loader;
}

stoker_batch *next_batch(stoker_loader *loader) {
  stoker_batch *batch;
  stoker_status status = stoker_loader_next(loader, -1, &batch, &last_error);
  if (status != STOKER_END)
    expect_ok(status);
  return batch;
}
