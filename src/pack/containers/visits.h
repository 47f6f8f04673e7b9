/* Counts how often a walk enters folders. Where links lead into the same folders by several ways, a
 * few dozen of them can have more paths than could ever be listed. All zeros has counted none. */
#ifndef STOKER_PACK_CONTAINERS_VISITS_H
#define STOKER_PACK_CONTAINERS_VISITS_H

#include <sys/stat.h>

#include "pack/name_list.h"

typedef struct {
  name_list folders; /* by device and inode */
  uint64_t count;
} folder_visits;

/* Fails with STOKER_ERROR_SOURCE, naming `path`, once that is far more than there are folders. */
stoker_status visits_add(folder_visits *visits, const struct stat *folder, const char *path,
                         stoker_error *error);

void visits_free(folder_visits *visits);

#endif
