#include "pack/containers/visits.h"

#include <inttypes.h>
#include <stdio.h>

enum { FREE_VISITS = 10000, VISITS_PER_FOLDER = 20 };

stoker_status visits_add(folder_visits *visits, const struct stat *folder, const char *path,
                         stoker_error *error) {
  char identity[2 * sizeof "ffffffffffffffff"];
  snprintf(identity, sizeof identity, "%" PRIx64 ":%" PRIx64, (uint64_t)folder->st_dev,
           (uint64_t)folder->st_ino);
  TRY(name_list_add(&visits->folders, identity, error));
  size_t folders = name_list_count(&visits->folders);
  if (++visits->count <= MAX(FREE_VISITS, VISITS_PER_FOLDER * folders))
    return STOKER_OK;
  error_write(error,
              ": links lead into the same %zu folders by over %" PRIu64
              " paths, which is the limit. Remove the links that repeat a folder.",
              folders, visits->count - 1);
  error_prepend(error, "%s", path);
  return STOKER_ERROR_SOURCE;
}

void visits_free(folder_visits *visits) {
  name_list_free(&visits->folders);
}
