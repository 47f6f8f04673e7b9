/* A chain of directories, each inside the one before, known by identity and not by name. All zeros
 * is an empty chain. */
#ifndef STOKER_PACK_LINEAGE_H
#define STOKER_PACK_LINEAGE_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/buffer.h"

typedef struct {
  byte_buffer identities;
} lineage;

/* The real path of `path` or, if that doesn't exist, of the nearest directory around it that does.
 * The caller frees it. NULL if memory runs out. */
char *path_nearest(const char *path);

/* Adds the directory at `path` and all that hold it, as far as they exist. */
stoker_status lineage_trace(lineage *lineage, const char *path, stoker_error *error);

stoker_status lineage_push(lineage *lineage, const struct stat *directory, stoker_error *error);
void lineage_pop(lineage *lineage);
bool lineage_has(const lineage *lineage, const struct stat *directory);
void lineage_free(lineage *lineage);

#endif
