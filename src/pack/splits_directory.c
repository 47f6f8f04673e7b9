#include "pack/splits_directory.h"

#include <stdlib.h>

#include "format/directory.h"

/* On a server, where each try is a request. */
enum { MOST_TRIED = 256 };

char *split_path(const char *directory, const char *name) {
  return *name ? path_join(directory, name) : strdup(directory);
}

typedef struct {
  const io_table *io;
  const char *path;
  const source_set *splits;
  bool has_own_split;
  size_t foreign;
  store *neighbour; /* of the other data sets, the one with most classes */
} survey;

size_t count_classes(const schema *schema) {
  for (size_t i = 0; i < schema->field_count; i++)
    if (schema->fields[i].class_count)
      return schema->fields[i].class_count;
  return 0;
}

static bool is_split(const source_set *splits, const char *name) {
  for (size_t i = 0; i < splits->count; i++)
    if (strcmp(splits->splits[i].name, name) == 0)
      return true;
  return false;
}

static int visit(void *context, const char *name) {
  survey *survey = context;
  if (survey->io->is_remote && survey->foreign >= MOST_TRIED && !is_split(survey->splits, name))
    return 0;
  char *path = path_join(survey->path, name);
  store *found = NULL;
  stoker_status status =
      path ? store_open_with(survey->io, path, &found, NULL) : STOKER_ERROR_MEMORY;
  free(path);
  if (is_split(survey->splits, name)) {
    survey->has_own_split |= found != NULL;
  } else if (!found) {
    survey->foreign += entry_kind_of(name) != ENTRY_SYSTEM;
  } else if (!survey->neighbour ||
             count_classes(store_schema(found)) > count_classes(store_schema(survey->neighbour))) {
    store *lesser = survey->neighbour;
    survey->neighbour = found;
    found = lesser;
  }
  store_release(found);
  return status == STOKER_ERROR_MEMORY ? ENOMEM : 0;
}

stoker_status splits_directory_prepare(const io_table *io, const char *path,
                                       const source_set *splits, bool is_appending, bool *made,
                                       store **neighbour, stoker_error *error) {
  TRY(io_status(io_make_directories(io, path, made), "make the directory", path, error));
  unsigned kinds;
  TRY(io_status(directory_survey(io, path, &kinds), "list", path, error));
  if ((kinds & ENTRY_MANIFEST) && (kinds & ENTRY_SHARD))
    return FAIL(error, STOKER_ERROR_IO,
                "%s: it is one data set, and the source has splits, which would be packed inside "
                "it. Choose another directory, or give one split as the source.",
                path);
  survey survey = {.io = io, .path = path, .splits = splits};
  int failure = io->list(io, path, visit, &survey);
  *neighbour = survey.neighbour;
  TRY(io_status(failure, "list", path, error));
  if (survey.neighbour && !is_appending)
    return FAIL(error, STOKER_ERROR_IO,
                "%s is not a split of this source, so its classes could be numbered otherwise. "
                "Move or remove it, or choose another directory.",
                store_path(survey.neighbour));
  if (survey.foreign && !survey.has_own_split && !survey.neighbour)
    return FAIL(error, STOKER_ERROR_IO,
                "%s: it is not empty, and holds no splits. Stoker won't write among other files: "
                "choose a new or empty directory.",
                path);
  return STOKER_OK;
}
