/* The files to pack and their classes, in order. All zeros is an empty source. */
#ifndef STOKER_PACK_SOURCE_H
#define STOKER_PACK_SOURCE_H

#include <stdbool.h>

#include "base/buffer.h"
#include "pack/reporter.h"

typedef struct {
  char *key; /* the path from the source's folder */
  int64_t label;
} source_file;

typedef struct {
  byte_buffer files;   /* of source_file */
  byte_buffer classes; /* of char *, in UTF-8 */
} source;

static inline source_file *source_files(const source *source) {
  return (source_file *)source->files.data;
}
static inline size_t source_file_count(const source *source) {
  return source->files.size / sizeof(source_file);
}
static inline char **source_classes(const source *source) {
  return (char **)source->classes.data;
}
static inline size_t source_class_count(const source *source) {
  return source->classes.size / sizeof(char *);
}

/* Both make their own copy of the text. */
stoker_status source_add_file(source *source, const char *key, int64_t label, stoker_error *error);
stoker_status source_add_class(source *source, const char *folder_name, stoker_error *error);

void source_drop_classes(source *source, size_t kept_count);

/* As torchvision's ImageFolder: by class, then by the folder's path, then by name. */
void source_sort(source *source);

stoker_status source_shuffle(source *source, uint64_t seed, stoker_error *error);

/* Lists the reporter's source, class folders or one flat folder, in sorted order, leaving out the
 * directory `out`. It reports all else that it leaves out. Free the source even after a failure. */
stoker_status source_scan_folder(source *source, const char *out, reporter *reporter,
                                 stoker_error *error);

/* Whether an errno value from a source's file tells of this process, so that skipping the file
 * would lose a good one. */
bool is_shortage(int failure);

void source_free(source *source);

#endif
