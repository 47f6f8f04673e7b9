#include "pack/name_index.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "pack/table/fold.h"

/* A name that fits more files than this is unclear, unless it is one's whole path. */
enum { MOST_COMPARED = 64 };

enum { FITS = 1, SAME_EXTENSION = 1, SAME_CASE = 2, SAME_FOLDERS = 4 };

/* A signature is a path's folded names from the last to the first, each followed by a byte
 * that sorts before any other. So files that end alike are neighbours. */
enum { NAME_END = 1, SIGNATURE_SIZE = STOKER_KEY_SIZE * FOLD_GROWTH + 2 };

typedef struct {
  char *signature;
  const char *path;
  size_t length, item;
  split_kind split;
} entry;

static bool is_slash(char letter) {
  return letter == '/' || letter == '\\';
}

/* Gives the name that ends at or before `*end`, and moves that to its start. Empty if there is
 * none. */
static byte_span previous_name(const char *path, size_t *end) {
  for (;;) {
    while (*end && is_slash(path[*end - 1]))
      --*end;
    size_t length = 0;
    for (; *end && !is_slash(path[*end - 1]); --*end)
      length++;
    if (length != 1 || path[*end] != '.')
      return (byte_span){(const uint8_t *)path + *end, length};
  }
}

split_kind split_of_path(const char *path) {
  split_kind kind = SPLIT_NONE;
  for (size_t length; !kind && path[length = strcspn(path, "/\\")]; path += length + 1) {
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)length, path);
    kind = split_mentioned(name);
  }
  return kind;
}

/* It is empty for a path that is too long to be a key. */
static size_t sign(const char *path, size_t length, char signature[SIGNATURE_SIZE]) {
  size_t size = 0;
  for (byte_span name; length <= STOKER_KEY_SIZE && (name = previous_name(path, &length)).size;) {
    size += text_fold(name, signature + size);
    signature[size++] = NAME_END;
  }
  signature[size] = '\0';
  return size;
}

static entry *entries_of(const name_index *index, size_t *count) {
  *count = index->entries.size / sizeof(entry);
  return (entry *)index->entries.data;
}

stoker_status name_index_add(name_index *index, const char *path, size_t length, size_t item,
                             stoker_error *error) {
  TRY(buffer_reserve(&index->entries, index->entries.size + sizeof(entry), error));
  char room[SIGNATURE_SIZE];
  sign(path, length, room);
  char *signature = strdup(room);
  if (!signature)
    return FAIL_MEMORY(error);
  size_t count;
  entry *entries = entries_of(index, &count);
  entries[count] = (entry){signature, path, length, item, split_of_path(path)};
  index->entries.size += sizeof(entry);
  return STOKER_OK;
}

static int compare_entries(const void *left, const void *right) {
  const entry *a = left, *b = right;
  int order = strcmp(a->signature, b->signature);
  return order ? order : strcmp(a->path, b->path);
}

void name_index_finish(name_index *index) {
  size_t count;
  entry *entries = entries_of(index, &count);
  if (count)
    qsort(entries, count, sizeof *entries, compare_entries);
}

static size_t first_not_before(const entry *entries, size_t count, const char *signature) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (strcmp(entries[middle].signature, signature) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static name_match judge(const entry *file, const char *name) {
  size_t file_end = file->length, name_end = stem_length(name);
  int quality =
      FITS + SAME_CASE + (strcmp(file->path + file_end, name + name_end) == 0 ? SAME_EXTENSION : 0);
  for (;;) {
    byte_span own = previous_name(file->path, &file_end), given = previous_name(name, &name_end);
    if (own.size == 0 || given.size == 0)
      return (name_match){quality + (own.size ? 0 : SAME_FOLDERS), file->item, file->item, given,
                          0};
    if (quality > SAME_CASE && memcmp(own.data, given.data, MIN(own.size, given.size)) != 0)
      quality -= SAME_CASE;
  }
}

/* Among the files whose signatures start with this one or, if `is_whole`, equal it. */
static name_match find_best(const name_index *index, const char *signature, bool is_whole,
                            const char *name, split_set splits) {
  size_t count, size = strlen(signature) + is_whole;
  const entry *entries = entries_of(index, &count);
  name_match best = {0};
  split_set fitted = 0;
  for (size_t i = first_not_before(entries, count, signature), compared = 0;
       i < count && strncmp(entries[i].signature, signature, size) == 0; i++) {
    if (!(splits & only_split(entries[i].split)))
      continue;
    if (compared++ == MOST_COMPARED) {
      if (best.quality <= SAME_FOLDERS || is_whole)
        best.rival = entries[i].item;
      break;
    }
    fitted |= only_split(entries[i].split);
    name_match match = judge(&entries[i], name);
    if (match.quality > best.quality)
      best = match;
    else if (match.quality == best.quality)
      best.rival = match.item;
  }
  best.splits = fitted;
  return best;
}

name_match name_index_find(const name_index *index, const char *name, split_set splits) {
  char signature[SIGNATURE_SIZE];
  size_t size = sign(name, stem_length(name), signature);
  name_match match = {0};
  /* The name as the end of a file's path, and then ever shorter paths as the end of the name. */
  for (bool is_whole = false; size && !match.quality; is_whole = true) {
    signature[size] = '\0';
    match = find_best(index, signature, is_whole, name, splits);
    const char *end = memrchr(signature, NAME_END, size - 1);
    size = end ? end + 1 - signature : 0;
  }
  return match;
}

void name_index_free(name_index *index) {
  size_t count;
  entry *entries = entries_of(index, &count);
  for (size_t i = 0; i < count; i++)
    free(entries[i].signature);
  buffer_free(&index->entries);
}
