/* Writes files under one directory, by keys that are not trusted. */
#ifndef STOKER_TOOLS_FILE_TREE_H
#define STOKER_TOOLS_FILE_TREE_H

#include <stdbool.h>

#include "base/bytes.h"

/* Besides 0 and errno values, file_tree_put gives these. */
enum {
  PUT_WAS_THERE = -1, /* a file with the same bytes */
  PUT_DIFFERS = -2,   /* something else has the name, and was left alone */
  PUT_BAD_KEY = -3,   /* it is not a plain relative path */
  PUT_BLOCKED = -4    /* a file or a link stands where a folder is needed */
};

/* Writes a file at `key` under the open directory `root`, and makes the folders on the way. It
 * follows no link, and the file gets its name only once it is whole. */
int file_tree_put(int root, const char *key, byte_span content, bool overwrite);

#endif
