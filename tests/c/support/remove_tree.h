#ifndef STOKER_TESTS_REMOVE_TREE_H
#define STOKER_TESTS_REMOVE_TREE_H

#include <errno.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

static inline int remove_tree_entry(const char *path, const struct stat *status, int type,
                                    struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

/* Removes a file, or a folder with all that it holds, if it is there. It follows no link. */
static inline void remove_tree(const char *path) {
  enum { OPEN_FOLDERS = 8 };
  assert_true(nftw(path, remove_tree_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 ||
              errno == ENOENT);
}

#endif
