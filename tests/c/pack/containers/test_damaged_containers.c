/* Cuts each kind of container at every length, and changes each of its bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "fixtures.h"
#include "made_containers.h"
#include "pack/containers/containers.h"
#include "pack/containers/crc32c.h"
#include "pack/containers/npy.h"
#include "pack/containers/tf_example.h"

enum { MOST_TRIALS = 400 };

typedef struct {
  stoker_status status;
  size_t items, complaints;
  uint64_t hash; /* of the images */
} outcome;

static void count_warning(void *context, const char *message) {
  (void)message;
  ((outcome *)context)->complaints++;
}

static stoker_status note(outcome *seen, stoker_status status, const void *image, size_t size) {
  seen->complaints += status == STOKER_ERROR_SOURCE;
  if (status != STOKER_OK)
    return status == STOKER_ERROR_SOURCE ? STOKER_OK : status;
  seen->items++;
  seen->hash = hash_bytes(image, size, seen->hash);
  return STOKER_OK;
}

static stoker_status read_source(source *source, outcome *seen) {
  source_item item = {0};
  stoker_status status = source->rewind(source, &last_error);
  while (status == STOKER_OK) {
    assert_ok(item_clear(&item, source->fields, source->field_count, &(content){0}, &last_error));
    status = source->next(source, &item, &last_error);
    status = note(seen, status, item.values->data, item.values->size);
  }
  item_free(&item, source->field_count);
  return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status read_archive(const listing *archive, outcome *seen) {
  content file = {0};
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < listing_file_count(archive) && status == STOKER_OK; i++) {
    status = archive->read(archive, &listing_files(archive)[i], FILE_ROOM, &file, &last_error);
    status = note(seen, status, file.bytes.data, file.bytes.size);
  }
  buffer_free(&file.bytes);
  return status;
}

static outcome read_container(const char *path, const uint8_t *data, size_t size) {
  remove(path);
  write_file(path, data, size);
  outcome seen = {0};
  stoker_pack_options options = {.warn = count_warning, .context = &seen};
  reporter reporter = {.options = &options, .source = path};
  source_request request = {.path = path, .out = "out", .options = &options, .reporter = &reporter};
  source_set sources = {0};
  listing *archive;
  seen.status = container_open(&request, &sources, &archive, &last_error);
  if (seen.status == STOKER_OK && archive)
    seen.status = read_archive(archive, &seen);
  else if (seen.status == STOKER_OK && sources.count)
    seen.status = read_source(sources.splits[0].source, &seen);
  listing_close(archive);
  source_set_free(&sources);
  if (seen.status != STOKER_OK) {
    assert_int_not_equal(seen.status, STOKER_ERROR_MEMORY);
    assert_contains(last_error.message, path);
  }
  return seen;
}

/* The packer refuses a source with no items. */
static bool is_silently_wrong(outcome seen, outcome whole) {
  return seen.status == STOKER_OK && seen.items && seen.complaints <= whole.complaints &&
         seen.hash != whole.hash;
}

typedef struct {
  const char *path;
  bool has_checksums;
  size_t first_record_size; /* where a cut can't be noticed, or 0 */
} container;

static void sweep(container kind, byte_buffer file) {
  outcome whole = read_container(kind.path, file.data, file.size);
  assert_ok(whole.status);
  assert_int_equal(whole.items, ITEMS);
  for (size_t at = 0; at < file.size; at += file.size / MOST_TRIALS | 1) {
    if (at != kind.first_record_size &&
        is_silently_wrong(read_container(kind.path, file.data, at), whole))
      fail_msg("%s was cut at %zu, and that went unnoticed", kind.path, at);
    file.data[at] ^= 1 << at % 8;
    if (is_silently_wrong(read_container(kind.path, file.data, file.size), whole) &&
        kind.has_checksums)
      fail_msg("%s was changed at %zu, and that went unnoticed", kind.path, at);
    file.data[at] ^= 1 << at % 8;
  }
  buffer_free(&file);
}

/* ---- Archives ---- */

static void test_damage_to_a_zip_is_noticed(void **state) {
  (void)state;
  sweep((container){"a.zip", true, 0}, make_archive(".zip", "compression=store", PICTURES));
  sweep((container){"b.zip", true, 0}, make_archive(".zip", "zip64", PICTURES));
}

static void test_damage_to_a_tar_is_noticed(void **state) {
  (void)state;
  sweep((container){"a.tar", false, 0}, make_archive(".tar", "", PICTURES));
  sweep((container){"a.tgz", true, 0}, make_archive(".tgz", "", PICTURES));
}

static void test_damage_to_a_webdataset_shard_is_noticed(void **state) {
  (void)state;
  sweep((container){"a.tar", false, 0}, make_archive(".tar", "", SHARD));
  sweep((container){"a.tgz", true, 0}, make_archive(".tgz", "", SHARD));
}

/* ---- Record files ---- */

static void test_damage_to_tfrecords_is_noticed(void **state) {
  (void)state;
  assert_int_equal(crc32c(SPAN("123456789")), 0xE3069283);
  byte_buffer file = make_tfrecords(SPAN(EXAMPLE));
  sweep((container){"a.tfrecord", true, file.size / ITEMS}, file);
}

static void test_cut_bson_is_noticed(void **state) {
  (void)state;
  byte_buffer file = make_bson();
  sweep((container){"a.bson", false, file.size / ITEMS}, file);
}

static void test_cut_idx_and_cifar_are_noticed(void **state) {
  (void)state;
  sweep((container){"images", false, 0}, make_idx());
  byte_buffer cifar = make_cifar();
  sweep((container){"a.bin", false, cifar.size / ITEMS}, cifar);
}

/* ---- What lies under a valid checksum ---- */

static void check_feature(void *context, const tf_feature *feature) {
  const byte_span *whole = context;
  assert_true(feature->count <= whole->size);
  if (feature->bytes.size)
    assert_in_range(feature->bytes.data - whole->data, 0, whole->size - feature->bytes.size);
  void *numbers = malloc(feature->count * sizeof(int64_t) + 1);
  tf_feature_numbers(feature, numbers);
  free(numbers);
}

static bool parse_example(byte_span bytes) {
  return tf_example_visit(bytes, check_feature, &bytes);
}

static bool parse_array(byte_span bytes) {
  byte_span elements;
  bool is_array = npy_parse(bytes, &(stoker_field){0}, &elements);
  assert_true(!is_array || elements.data + elements.size == bytes.data + bytes.size);
  return is_array;
}

/* Each copy ends where its memory does, for the sanitizers. */
static void sweep_parser(bool (*parse)(byte_span bytes), byte_span whole) {
  assert_true(parse(whole));
  uint8_t *copy = malloc(whole.size);
  assert_non_null(copy);
  for (size_t at = 0; at < whole.size; at++) {
    memcpy(copy + whole.size - at, whole.data, at);
    assert_true(!at || !parse((byte_span){copy + whole.size - at, at}));
    memcpy(copy, whole.data, whole.size);
    for (int value = 0; value <= UINT8_MAX; value++) {
      copy[at] = value;
      parse((byte_span){copy, whole.size});
    }
  }
  free(copy);
}

static void test_malformed_examples_and_arrays_stay_within_their_bytes(void **state) {
  (void)state;
  sweep_parser(parse_example, SPAN(EXAMPLE));
  sweep_parser(parse_array, SPAN(NPY));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_damage_to_a_zip_is_noticed),
      scratch_test(test_damage_to_a_tar_is_noticed),
      scratch_test(test_damage_to_a_webdataset_shard_is_noticed),
      scratch_test(test_damage_to_tfrecords_is_noticed),
      scratch_test(test_cut_bson_is_noticed),
      scratch_test(test_cut_idx_and_cifar_are_noticed),
      cmocka_unit_test(test_malformed_examples_and_arrays_stay_within_their_bytes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
