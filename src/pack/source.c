#include "pack/source.h"

#include <errno.h>
#include <stdlib.h>

#include "base/permutation.h"
#include "base/random.h"
#include "pack/text.h"

/* Keeps the stored order unrelated to a loader's with the same seed. */
#define SHUFFLE_PURPOSE UINT64_C(0x6B636170)

stoker_status source_add_file(source *source, const char *key, int64_t label, stoker_error *error) {
  TRY(buffer_reserve(&source->files, source->files.size + sizeof(source_file), error));
  char *copy = strdup(key);
  if (!copy)
    return FAIL_MEMORY(error);
  source_files(source)[source_file_count(source)] = (source_file){copy, label};
  source->files.size += sizeof(source_file);
  return STOKER_OK;
}

stoker_status source_add_class(source *source, const char *folder_name, stoker_error *error) {
  TRY(buffer_reserve(&source->classes, source->classes.size + sizeof(char *), error));
  char *name = text_escape(folder_name, ESCAPE_INVALID);
  if (!name)
    return FAIL_MEMORY(error);
  source_classes(source)[source_class_count(source)] = name;
  source->classes.size += sizeof name;
  return STOKER_OK;
}

void source_drop_classes(source *source, size_t kept_count) {
  for (size_t i = kept_count; i < source_class_count(source); i++)
    free(source_classes(source)[i]);
  source->classes.size = kept_count * sizeof(char *);
}

static size_t folder_length(const char *key) {
  const char *slash = strrchr(key, '/');
  return slash ? slash - key : 0;
}

static int compare_files(const void *left, const void *right) {
  const source_file *a = left, *b = right;
  if (a->label != b->label)
    return a->label < b->label ? -1 : 1;
  size_t a_length = folder_length(a->key), b_length = folder_length(b->key);
  if (a_length == b_length)
    return strcmp(a->key, b->key);
  int order = memcmp(a->key, b->key, MIN(a_length, b_length));
  return order ? order : a_length < b_length ? -1 : 1;
}

void source_sort(source *source) {
  if (source_file_count(source))
    qsort(source_files(source), source_file_count(source), sizeof(source_file), compare_files);
}

stoker_status source_shuffle(source *source, uint64_t seed, stoker_error *error) {
  byte_buffer shuffled = {0};
  TRY(buffer_reserve(&shuffled, source->files.size, error));
  size_t count = source_file_count(source);
  uint64_t key = random_key(seed, SHUFFLE_PURPOSE);
  for (size_t i = 0; i < count; i++)
    ((source_file *)shuffled.data)[i] = source_files(source)[permute(key, count, i)];
  shuffled.size = source->files.size;
  buffer_free(&source->files);
  source->files = shuffled;
  return STOKER_OK;
}

bool is_shortage(int failure) {
  return failure == ENOMEM || failure == EMFILE || failure == ENFILE;
}

void source_free(source *source) {
  for (size_t i = 0; i < source_file_count(source); i++)
    free(source_files(source)[i].key);
  source_drop_classes(source, 0);
  buffer_free(&source->files);
  buffer_free(&source->classes);
}
