#include "pack/splits.h"

#include <limits.h>
#include <stdio.h>

#include "pack/file_names.h"

/* With more folders than this beside them, "train" and "test" are likelier two classes of many. */
enum { MOST_BESIDE_SPLITS = 2 };

/* Among more folders than this, "bullet_train" and "test_tube" are worth no warning. */
enum { MOST_SUSPECTED = 16 };

stoker_status folders_with_images(const folder *root, const image_list *images, name_list *names,
                                  stoker_error *error) {
  for (size_t i = 0; i < image_count(images); i++) {
    const char *key = folder_key(root, image_entries(images)[i].file->path),
               *slash = strchr(key, '/');
    if (!slash)
      continue;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)(slash - key), key);
    TRY(name_list_add(names, name, error));
  }
  name_list_sort(names, 0, BY_CODE_POINT);
  return STOKER_OK;
}

typedef struct {
  size_t count, kinds;
} split_census;

static split_census count_splits(const name_list *names, split_kind (*kind_of)(const char *)) {
  size_t by_kind[SPLIT_TEST + 1] = {0};
  split_census census = {0};
  for (size_t i = 0; i < name_list_count(names); i++) {
    split_kind kind = kind_of(name_list_names(names)[i]);
    census.count += kind != SPLIT_NONE;
    census.kinds += kind != SPLIT_NONE && by_kind[kind]++ == 0;
  }
  return census;
}

bool has_deep_image(const folder *root, const image_list *images) {
  for (size_t i = 0; i < image_count(images); i++) {
    const char *key = folder_key(root, image_entries(images)[i].file->path);
    if (strchr(key, '/') != strrchr(key, '/'))
      return true;
  }
  return false;
}

static bool are_splits(const folder *root, const image_list *images, const name_list *names,
                       const reporter *reporter) {
  size_t count = name_list_count(names);
  split_census named = count_splits(names, split_named),
               mentioned = count_splits(names, split_mentioned);
  if (count == 1)
    return named.count && has_deep_image(root, images);
  if (named.count == count)
    return true;
  if (mentioned.kinds > 1 && count - mentioned.count <= MOST_BESIDE_SPLITS)
    return true;
  if (reporter->options->labels || reporter->options->label_type == STOKER_LABELS_NONE)
    return false;
  if (named.kinds > 1 || (mentioned.kinds > 1 && count <= MOST_SUSPECTED) ||
      (named.count && count - named.count <= MOST_BESIDE_SPLITS && has_deep_image(root, images)))
    report_warning(reporter,
                   "all %zu folders in %s are taken as classes, though some are named like "
                   "splits. If those are splits, give one of them as the source.",
                   count, root->shown);
  return false;
}

stoker_status split_folders_find(const folder *root, const image_list *images,
                                 const reporter *reporter, name_list *splits, stoker_error *error) {
  name_list names = {0};
  stoker_status status = folders_with_images(root, images, &names, error);
  if (status == STOKER_OK && are_splits(root, images, &names, reporter))
    for (size_t i = 0; i < name_list_count(&names) && status == STOKER_OK; i++)
      if (split_mentioned(name_list_names(&names)[i]))
        status = name_list_add(splits, name_list_names(&names)[i], error);
  name_list_free(&names);
  return status;
}
