#include "pack/lineage.h"

#include <errno.h>
#include <stdlib.h>

#include "io/io.h"

typedef struct {
  uint64_t device, inode;
} identity;

stoker_status lineage_push(lineage *lineage, const struct stat *directory, stoker_error *error) {
  identity added = {directory->st_dev, directory->st_ino};
  return buffer_append(&lineage->identities, &added, sizeof added, error);
}

void lineage_pop(lineage *lineage) {
  lineage->identities.size -= sizeof(identity);
}

bool lineage_has(const lineage *lineage, const struct stat *directory) {
  const identity *list = (const identity *)lineage->identities.data;
  for (size_t i = 0; i < lineage->identities.size / sizeof *list; i++)
    if (list[i].device == directory->st_dev && list[i].inode == directory->st_ino)
      return true;
  return false;
}

void lineage_free(lineage *lineage) {
  buffer_free(&lineage->identities);
}

/* Takes the last name off a path. False if it has no slash but the root's. */
static bool shorten(char *path) {
  char *slash = strrchr(path, '/');
  if (!slash || strcmp(path, "/") == 0)
    return false;
  slash[slash == path] = '\0';
  return true;
}

char *path_nearest(const char *path) {
  char *absolute = path_absolute(path), *real = NULL;
  while (absolute && !(real = realpath(absolute, NULL)) && errno != ENOMEM && shorten(absolute))
    continue;
  free(absolute);
  return real || errno == ENOMEM ? real : strdup("/");
}

stoker_status lineage_trace(lineage *lineage, const char *path, stoker_error *error) {
  char *real = path_nearest(path);
  stoker_status status = real ? STOKER_OK : FAIL_MEMORY(error);
  for (bool more = real; more && status == STOKER_OK; more = shorten(real)) {
    struct stat directory;
    if (stat(real, &directory) == 0)
      status = lineage_push(lineage, &directory, error);
  }
  free(real);
  return status;
}
