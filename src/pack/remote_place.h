/* One of a run's URLs, as remote_files and remote_search share it. */
#ifndef STOKER_PACK_REMOTE_PLACE_H
#define STOKER_PACK_REMOTE_PLACE_H

#include <string.h>

#include "io/remote/site.h"

struct remote_place {
  site site;
  char *name;
  bool is_namesake; /* only its query tells it from another, as with "get?id=1" and "get?id=2" */
};

static inline bool key_ends_as_folder(const char *key) {
  return !*key || key[strlen(key) - 1] == '/';
}

/* Over HTTP, even a key that ends as a folder's does may give a file. */
static inline bool remote_key_is_folder(const struct remote_place *place, const char *key) {
  return place->site.credentials && key_ends_as_folder(key);
}

#endif
