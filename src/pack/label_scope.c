#include "pack/label_scope.h"

#include <stdlib.h>

#include "io/io.h"

enum { TENTHS = 10 };

static const char *const SPLIT_WORDS[SPLIT_KINDS] = {"", "training", "validation", "test"};

void scope_count(scope_tally *tally, split_set fitted) {
  fitted &= ~only_split(SPLIT_NONE);
  tally->names += fitted != 0;
  for (split_kind kind = SPLIT_TRAIN; kind <= SPLIT_TEST; kind++)
    if (fitted & only_split(kind)) {
      tally->fitting[kind]++;
      tally->shared[kind] += fitted != only_split(kind);
    }
}

/* A few shared names are slips, which are reported one by one. */
bool scope_has_overlap(const scope_tally *tally) {
  for (split_kind kind = SPLIT_TRAIN; kind <= SPLIT_TEST; kind++)
    if (tally->shared[kind] * TENTHS > tally->fitting[kind])
      return true;
  return false;
}

static char *tidy_absolute(const char *path) {
  char *absolute = path_absolute(path), *tidy = absolute ? path_tidy(absolute) : NULL;
  free(absolute);
  return tidy;
}

/* By its own name, or by a folder that it has in the source. Those around the source don't tell. */
static stoker_status find_named_split(const char *path, const folder *root, split_kind *kind,
                                      stoker_error *error) {
  char *inner = tidy_absolute(path), *outer = tidy_absolute(root->shown);
  if (inner && outer) {
    const char *slash = strrchr(inner, '/');
    size_t length = strlen(outer);
    *kind = split_mentioned(slash ? slash + 1 : inner);
    if (strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/'))
      *kind = *kind && inner[length] ? *kind : split_of_path(inner + length);
  }
  stoker_status status = inner && outer ? STOKER_OK : FAIL_MEMORY(error);
  free(inner);
  free(outer);
  return status;
}

/* The one split that nearly all the names fit, if there is just one. */
static split_kind find_fitting_split(const scope_tally *tally) {
  split_kind found = SPLIT_NONE;
  for (split_kind kind = SPLIT_TRAIN; kind <= SPLIT_TEST; kind++)
    if (tally->fitting[kind] * TENTHS >= tally->names * (TENTHS - 1)) {
      if (found)
        return SPLIT_NONE;
      found = kind;
    }
  return found;
}

/* People move images from train to a new split and keep train.csv. Then it has most of them. */
static split_set find_covered_splits(const scope_tally *tally, const folder *root,
                                     const image_list *images) {
  size_t sizes[SPLIT_KINDS] = {0};
  for (size_t i = 0; i < image_count(images); i++)
    sizes[split_of_path(folder_key(root, image_entries(images)[i].file->path))]++;
  split_set covered = 0;
  for (split_kind kind = SPLIT_TRAIN; kind <= SPLIT_TEST; kind++)
    if (2 * tally->fitting[kind] > sizes[kind])
      covered |= only_split(kind);
  return covered;
}

stoker_status scope_choose(const scope_tally *tally, const char *path, const folder *root,
                           const image_list *images, const reporter *reporter, split_set *splits,
                           stoker_error *error) {
  *splits = ALL_SPLITS;
  split_kind home = SPLIT_NONE;
  TRY(find_named_split(path, root, &home, error));
  bool has_overlap = scope_has_overlap(tally);
  if (!tally->fitting[home]) {
    if (!has_overlap)
      return STOKER_OK;
    home = find_fitting_split(tally);
    if (!home)
      return FAIL(
          error, STOKER_ERROR_SOURCE,
          "%s: its names fit images in several splits of %s. Put the split in its own "
          "name, as in train.csv or train_masks, or give that split's folder as the source.",
          path, root->shown);
    report_warning(reporter, "%s is taken to be about the %s split, which its names fit best", path,
                   SPLIT_WORDS[home]);
  }
  *splits = only_split(SPLIT_NONE) | only_split(home);
  split_set others = has_overlap ? 0 : find_covered_splits(tally, root, images) & ~*splits;
  for (split_kind kind = SPLIT_TRAIN; kind <= SPLIT_TEST; kind++)
    if (others & only_split(kind))
      report_warning(reporter, "%s is used for the %s split too, since it names %zu of its images",
                     path, SPLIT_WORDS[kind], tally->fitting[kind]);
  *splits |= others;
  return STOKER_OK;
}
