/* Writes files under one directory or s3:// URL, by keys that are not trusted. */
#ifndef STOKER_TOOLS_FILE_TREE_H
#define STOKER_TOOLS_FILE_TREE_H

#include <stdbool.h>

#include "io/io.h"

typedef struct {
  const io_table *io;
  const char *path;
  int root; /* the open directory, unless it is at a URL */
} file_tree;

/* Besides 0 and a table's failures, file_tree_put gives these. */
enum {
  PUT_WAS_THERE = -1, /* a file with the same bytes */
  PUT_DIFFERS = -2,   /* something else has the name, and was left alone */
  PUT_BAD_KEY = -3,   /* it is not a plain relative path */
  PUT_BLOCKED = -4    /* a file or a link stands where a folder is needed */
};

/* Makes the directory, whose path must outlive the tree. Close the tree only after a success. */
stoker_status file_tree_open(file_tree *tree, const char *path, stoker_error *error);

/* Writes a file at `key`, and makes the folders on the way. It follows no link, and the file gets
 * its name only once it is whole. After IO_EXPLAINED or ECANCELED, all further calls fail too. */
int file_tree_put(const file_tree *tree, const char *key, byte_span content, bool overwrite);

void file_tree_close(file_tree *tree);

#endif
