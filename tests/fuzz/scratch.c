#include "scratch.h"

#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

static char *folder;

static void remove_folder(void) {
  remove_tree(folder);
}

short_path scratch_path(const char *name) {
  if (!folder) {
    folder = path_join(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "stoker-fuzz-XXXXXX");
    CHECK(folder && mkdtemp(folder));
    atexit(remove_folder);
  }
  short_path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
  return path;
}
