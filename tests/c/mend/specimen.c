#include "specimen.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/manifest.h"
#include "format/shard_layout.h"

static record_digest digest_record(store *store, const store_row *row, record_reader *reader) {
  record_digest digest = {.label = -1};
  assert_ok(record_open_whole(reader, &row->place, &last_error));
  byte_span key = record_key(reader);
  snprintf(digest.key, sizeof digest.key, "%.*s", (int)key.size, (const char *)key.data);
  uint8_t *bytes = reader->head.data;
  const schema_field *field = schema_first(store_schema(store), FIELD_CLASS);
  if (field) {
    digest.label = (int64_t)load_u64(row->columns + field->column_at);
    store_u64(bytes + HEAD_COLUMNS_AT + field->column_at, 0);
  }
  if (field && digest.label >= 0)
    digest.class =
        hash_bytes(field->classes[digest.label], strlen(field->classes[digest.label]), 0);
  store_u32(bytes + HEAD_SALT_AT, 0);
  store_u64(bytes + row->place.head_size - CHECKSUM_SIZE, 0);
  digest.content = hash_bytes(bytes, row->place.size, 0);
  return digest;
}

static int copy_file(void *directory, const char *name) {
  char *from = path_join(directory, name), *to = path_join("set", name);
  byte_buffer content = read_file(from);
  write_file(to, content.data, content.size);
  buffer_free(&content);
  free(from);
  free(to);
  return 0;
}

specimen *specimen_make(const char *name) {
  if (name) {
    char *directory = path_join(VERSION_1, name);
    assert_int_equal(io_posix.list(&io_posix, directory, copy_file, directory), 0);
    free(directory);
  }
  specimen *made = test_calloc(1, sizeof *made);
  store *store;
  assert_ok(store_open("set", &store, &last_error));
  made->manifest = read_file(MANIFEST);
  made->shard_count = store_manifest(store)->shard_count;
  assert_true(made->shard_count <= MOST_SHARDS && store_size(store) <= MOST_RECORDS);
  record_reader reader = {0};
  for (size_t i = 0; i < made->shard_count; i++) {
    specimen_shard *shard = &made->shards[i];
    *shard = (specimen_shard){.path = shard_path("set", i), .first = made->count};
    shard->bytes = read_file(shard->path.text);
    shard->end = shard->first + store_manifest(store)->shards[i].records;
    for (; made->count < shard->end; made->count++) {
      store_row row;
      assert_ok(store_find(store, made->count, &row, &last_error));
      made->records[made->count].digest = digest_record(store, &row, &reader);
      made->records[made->count].offset = row.place.offset;
      made->records[made->count].size = row.place.size;
      shard->description_at = row.place.offset + row.place.size;
    }
  }
  record_reader_free(&reader);
  store_release(store);
  return made;
}

void specimen_free(specimen *specimen) {
  for (size_t i = 0; i < specimen->shard_count; i++)
    buffer_free(&specimen->shards[i].bytes);
  buffer_free(&specimen->manifest);
  test_free(specimen);
  remove_tree("set");
}

void specimen_restore(const specimen *specimen) {
  write_file(MANIFEST, specimen->manifest.data, specimen->manifest.size);
  for (const specimen_shard *shard = specimen->shards;
       shard < specimen->shards + specimen->shard_count; shard++)
    write_file(shard->path.text, shard->bytes.data, shard->bytes.size);
}

char told[32768];

static void note_told(void *context, const char *message) {
  (void)context;
  size_t used = strlen(told);
  snprintf(told + used, sizeof told - used, "%s\n", message);
}

stoker_status repair_through(const io_table *from, const io_table *io, repair_summary *summary) {
  told[0] = '\0';
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.warn = note_told;
  options.threads = 1;
  return repair_dataset(&(repair_request){from, "set", io, "out", &options, note_told, NULL},
                        summary, &last_error);
}

void find_touched(const specimen *specimen, bool touched[MOST_RECORDS]) {
  for (const specimen_shard *shard = specimen->shards;
       shard < specimen->shards + specimen->shard_count; shard++) {
    byte_buffer now = exists(shard->path.text) ? read_file(shard->path.text) : (byte_buffer){0};
    for (size_t i = shard->first; i < shard->end; i++) {
      uint64_t offset = specimen->records[i].offset, size = specimen->records[i].size;
      touched[i] = !now.data || offset + size > now.size ||
                   memcmp(now.data + offset, shard->bytes.data + offset, size) != 0;
    }
    buffer_free(&now);
  }
}

void assert_saved(const specimen *specimen, const bool lost[MOST_RECORDS],
                  const repair_summary *summary) {
  assert_int_equal(count_damage("out", NULL), 0);
  store *store;
  assert_ok(store_open("out", &store, &last_error));
  record_reader reader = {0};
  uint64_t saved = 0, unlabelled = 0;
  for (size_t i = 0; i < specimen->count; i++) {
    const record_digest *expected = &specimen->records[i].digest;
    if (lost[i])
      continue;
    store_row row;
    if (saved == store_size(store))
      fail_msg("record %zu was not saved: %s", i, told);
    assert_ok(store_find(store, saved++, &row, &last_error));
    record_digest found = digest_record(store, &row, &reader);
    if (found.content != expected->content)
      fail_msg("%s is where %s should be: %s", found.key, expected->key, told);
    bool lost_class = found.label == -1 && expected->label != -1;
    unlabelled += lost_class;
    assert_true(lost_class || found.class == expected->class);
    assert_true(lost_class || !summary->had_manifest || found.label == expected->label);
  }
  assert_int_equal(store_size(store), saved);
  assert_int_equal(summary->saved, saved);
  assert_int_equal(summary->unlabelled, unlabelled);
  assert_true(summary->lost <= specimen->count - saved);
  if (summary->had_manifest)
    assert_true(summary->lost == specimen->count - saved && !summary->may_lack_more);
  record_reader_free(&reader);
  store_release(store);
}

repair_summary assert_repair_loses(const specimen *specimen, const bool lost[MOST_RECORDS]) {
  remove_tree("out");
  uint64_t before = directory_hash("set");
  repair_summary summary;
  stoker_status status = repair_through(&io_posix, &io_posix, &summary);
  if (memchr(lost, false, specimen->count)) {
    assert_ok(status);
    assert_saved(specimen, lost, &summary);
  } else {
    assert_status(status, STOKER_ERROR_CORRUPT);
    assert_false(exists("out"));
  }
  assert_int_equal(directory_hash("set"), before);
  return summary;
}

size_t stride_of(size_t usual) {
  return getenv("STOKER_ALL_FAULTS") ? 1 : usual;
}
