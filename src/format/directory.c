#include "format/directory.h"

#include <inttypes.h>
#include <stdio.h>

#include "format/json.h"

enum { FEWEST_DIGITS = 5 };

void shard_name(size_t number, uint64_t id, char name[SHARD_NAME_SIZE]) {
  snprintf(name, SHARD_NAME_SIZE, "%0*zu-%016" PRIx64 ".shard", FEWEST_DIGITS, number, id);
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
