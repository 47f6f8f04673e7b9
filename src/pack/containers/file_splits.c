#include "pack/containers/file_splits.h"

#include <stdio.h>

#include "pack/file_names.h"

enum { WORD_SIZE = 16 };

static const char *const SPLITS[] = {
    [SPLIT_NONE] = "", [SPLIT_TRAIN] = "train", [SPLIT_VALIDATION] = "val", [SPLIT_TEST] = "test"};

static bool is_letter(char byte) {
  return ascii_lower(byte) >= 'a' && ascii_lower(byte) <= 'z';
}

/* CIFAR and MNIST have words of their own. */
static split_kind kind_at(const char *text, size_t letters) {
  if (strncmp(text, "data_batch", strlen("data_batch")) == 0)
    return SPLIT_TRAIN;
  if (strncmp(text, "t10k", strlen("t10k")) == 0)
    return SPLIT_TEST;
  char word[WORD_SIZE];
  snprintf(word, sizeof word, "%.*s", (int)letters, text);
  return split_named(word);
}

const char *split_of(const char *path) {
  split_kind last = SPLIT_NONE;
  for (size_t letters; *path; path += MAX(letters, 1)) {
    for (letters = 0; is_letter(path[letters]);)
      letters++;
    split_kind kind = kind_at(path, letters);
    last = kind != SPLIT_NONE ? kind : last;
  }
  return SPLITS[last];
}

static const volume *find_in_split(const shelf *files, const char *split) {
  for (size_t i = 0; i < shelf_count(files); i++)
    if (strcmp(split_of(shelf_volumes(files)[i].name), split) == 0)
      return &shelf_volumes(files)[i];
  return NULL;
}

stoker_status shelf_find_splits(const shelf *files, split_list *splits, stoker_error *error) {
  splits->count = 0;
  for (size_t i = SPLIT_TRAIN; i < COUNT_OF(SPLITS); i++)
    if (find_in_split(files, SPLITS[i]))
      splits->names[splits->count++] = SPLITS[i];
  const volume *stray = find_in_split(files, "");
  if (stray && splits->count)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s is of no known split, but %s is of the split \"%s\". Pack each split by "
                "itself, giving a pattern such as 'DIR/%s*'.",
                stray->label, find_in_split(files, splits->names[0])->name, splits->names[0],
                splits->names[0]);
  if (splits->count < 2)
    *splits = (split_list){{""}, 1};
  return STOKER_OK;
}
