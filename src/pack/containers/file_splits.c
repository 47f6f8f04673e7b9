#include "pack/containers/file_splits.h"

#include <ctype.h>
#include <strings.h>

static const char *const SPLITS[] = {"train", "val", "valid", "validation", "dev", "test"};

static const struct {
  const char *word, *split;
} ALIASES[] = {
    {"training", "train"}, {"data_batch", "train"}, {"testing", "test"}, {"t10k", "test"}};

static bool starts_with_word(const char *text, const char *word) {
  size_t size = strlen(word);
  return strncasecmp(text, word, size) == 0 && !isalpha((unsigned char)text[size]);
}

const char *split_of(const char *path) {
  const char *split = "";
  for (const char *at = path; *at; at++) {
    if (at > path && isalpha((unsigned char)at[-1]))
      continue;
    for (size_t i = 0; i < COUNT_OF(SPLITS); i++)
      split = starts_with_word(at, SPLITS[i]) ? SPLITS[i] : split;
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++)
      split = starts_with_word(at, ALIASES[i].word) ? ALIASES[i].split : split;
  }
  return split;
}

static const volume *find_in_split(const shelf *files, const char *split) {
  for (size_t i = 0; i < shelf_count(files); i++)
    if (strcmp(split_of(shelf_volumes(files)[i].name), split) == 0)
      return &shelf_volumes(files)[i];
  return NULL;
}

stoker_status shelf_find_splits(const shelf *files, split_list *splits, stoker_error *error) {
  splits->count = 0;
  for (size_t i = 0; i < COUNT_OF(SPLITS); i++)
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
