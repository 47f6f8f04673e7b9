#include "format/directory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/json.h"

enum { FEWEST_DIGITS = 5 };

void shard_name(size_t number, uint64_t id, char name[SHARD_NAME_SIZE]) {
  snprintf(name, SHARD_NAME_SIZE, "%0*zu-%016" PRIx64 ".shard", FEWEST_DIGITS, number, id);
}

char *named_shard_path(const char *directory, size_t number, uint64_t id) {
  char name[SHARD_NAME_SIZE];
  shard_name(number, id, name);
  return path_join(directory, name);
}

char *temporary_path(const char *directory, size_t number, const char *suffix) {
  char name[SHARD_NAME_SIZE];
  snprintf(name, sizeof name, TEMPORARY_PREFIX "%0*zu%s", FEWEST_DIGITS, number, suffix);
  return path_join(directory, name);
}

bool is_temporary_shard(const char *name, const char *suffix, size_t *number) {
  if (entry_kind_of(name) != ENTRY_TEMPORARY)
    return false;
  name += strlen(TEMPORARY_PREFIX);
  size_t digits = strspn(name, "0123456789");
  *number = strtoull(name, NULL, 10);
  return digits >= FEWEST_DIGITS && strcmp(name + digits, suffix) == 0;
}

static bool is_shard_name(const char *name) {
  size_t digits = strspn(name, "0123456789");
  uint64_t id;
  return digits >= FEWEST_DIGITS && name[digits] == '-' && parse_hash(name + digits + 1, &id) &&
         strcmp(name + digits + 1 + HASH_DIGITS, ".shard") == 0;
}

entry_kind entry_kind_of(const char *name) {
  if (strcmp(name, MANIFEST_NAME) == 0)
    return ENTRY_MANIFEST;
  if (strcmp(name, LOCK_NAME) == 0)
    return ENTRY_LOCK;
  if (strncmp(name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) == 0)
    return ENTRY_TEMPORARY;
  if (strcmp(name, "lost+found") == 0 || strcmp(name, ".DS_Store") == 0)
    return ENTRY_SYSTEM;
  return is_shard_name(name) ? ENTRY_SHARD : ENTRY_FOREIGN;
}

static int add_kind(void *kinds, const char *name) {
  *(unsigned *)kinds |= entry_kind_of(name);
  return 0;
}

int directory_survey(const io_table *io, const char *directory, unsigned *kinds) {
  *kinds = 0;
  return io->list(io, directory, add_kind, kinds);
}

int remove_path(const io_table *io, char *path) {
  int failure = path ? io->remove(io, path) : ENOMEM;
  free(path);
  return failure == ENOENT ? 0 : failure;
}

bool file_is_absent(const io_table *io, const char *path) {
  io_file file;
  uint64_t size;
  int failure = io->open(io, path, &file, &size);
  if (!failure)
    io->close(io, file);
  return failure == ENOENT;
}

stoker_status write_synced_file(const io_table *io, const char *path, const byte_buffer *content,
                                stoker_error *error) {
  io_file file;
  TRY(io_status(io->create(io, path, &file), "create", path, error));
  int failure = io->append(io, file, content->data, content->size);
  if (!failure)
    failure = io->sync(io, file);
  int closing = io->close(io, file);
  if (failure || closing)
    io->remove(io, path);
  return io_status(failure ? failure : closing, "write", path, error);
}
