#include "pack/masks.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "pack/file_names.h"
#include "pack/label_scope.h"

/* ---- A folder of masks in each split ---- */

/* The rest of a key that is "<a folder>/<path>/<the rest>", or NULL. */
static const char *below_each(const char *key, const char *path) {
  const char *inner = strchr(key, '/');
  size_t length = strlen(path);
  return inner && strncmp(inner + 1, path, length) == 0 && inner[length + 1] == '/'
             ? inner + length + 2
             : NULL;
}

static const char *key_at(const folder *folder, const image_list *list, size_t number) {
  return folder_key(folder, image_entries(list)[number].file->path);
}

stoker_status masks_find_in_splits(const folder *root, const image_list *images, const char *path,
                                   folder *mask_folder, image_list *masks, stoker_error *error) {
  char *tidy = path_tidy(path);
  stoker_status status = tidy ? STOKER_OK : FAIL_MEMORY(error);
  for (size_t i = 0; status == STOKER_OK && *path != '/' && i < image_count(images); i++)
    if (below_each(key_at(root, images, i), tidy))
      status =
          buffer_append(&masks->entries, &image_entries(images)[i], sizeof(image_entry), error);
  free(tidy);
  TRY(status);
  return image_count(masks) ? folder_enter(root, "", mask_folder, error) : STOKER_OK;
}

/* The length of a key's first `count` folders with their slashes, or of as many as it has. */
static size_t folders_length(const char *key, int count) {
  const char *rest = key;
  for (const char *slash; count-- && (slash = strchr(rest, '/'));)
    rest = slash + 1;
  return rest - key;
}

static bool share_folders(const char *a, const char *b, int count) {
  size_t length = folders_length(a, count);
  return length == folders_length(b, count) && strncmp(a, b, length) == 0;
}

stoker_status masks_enter_images(const folder *root, const image_list *images, folder *split,
                                 stoker_error *error) {
  const char *own = "";
  for (size_t i = 0; i < image_count(images); i++) {
    const char *key = key_at(root, images, i), *last = key_at(root, images, i ? i - 1 : 0);
    if (strchr(key, '/') && share_folders(key, last, 1) && !share_folders(key, last, 2))
      return STOKER_OK;
    if (key_at(split, images, i))
      own = key_at(split, images, i);
  }
  if (split->prefix_length == root->prefix_length || !strchr(own, '/'))
    return STOKER_OK;
  char name[PATH_MAX];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(own, "/"), own);
  return folder_enter(split, name, split, error);
}

bool masks_lie_in(const image_list *masks, const folder *folder, const char *name) {
  size_t length = strlen(name);
  for (size_t i = 0; i < image_count(masks); i++) {
    const char *key = key_at(folder, masks, i);
    if (key && strncmp(key, name, length) == 0 && key[length] == '/')
      return true;
  }
  return false;
}

/* ---- Telling masks from images ---- */

static bool has_ending(const char *text, size_t length, const char *ending) {
  size_t size = strlen(ending);
  return length > size && strncasecmp(text + length - size, ending, size) == 0;
}

/* How much of a mask's key it shares with its image, or 0 if it lacks the suffix. That may stand
 * before the extension or include it, and may follow the image's own, as in "a.jpg.png". */
static size_t shared_length(const char *key, const char *suffix) {
  size_t length = stem_length(key);
  if (suffix && !has_ending(key, length, suffix)) {
    length = strlen(key);
    if (!has_ending(key, length, suffix))
      return 0;
  }
  char shared[PATH_MAX];
  snprintf(shared, sizeof shared, "%.*s", (int)(length - (suffix ? strlen(suffix) : 0)), key);
  return stem_length(shared);
}

stoker_status masks_select(const folder *mask_folder, const char *suffix, image_list *masks,
                           const folder *root, image_list *images, stoker_error *error) {
  image_entry *mask = image_entries(masks), *image = image_entries(images);
  size_t mask_count = 0, kept = 0;
  for (size_t i = 0; i < image_count(masks); i++)
    if (shared_length(folder_key(mask_folder, mask[i].file->path), suffix))
      mask[mask_count++] = mask[i];
  masks->entries.size = mask_count * sizeof *mask;
  if (mask_count == 0)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s has no masks%s%s", mask_folder->shown,
                suffix ? " whose names end with " : "", suffix ? suffix : "");
  if (mask_folder->listing != root->listing)
    return STOKER_OK;

  for (size_t i = 0, next = 0; i < image_count(images); i++) {
    while (next < mask_count && mask[next].file < image[i].file)
      next++;
    if (next == mask_count || mask[next].file != image[i].file)
      image[kept++] = image[i];
  }
  images->entries.size = kept * sizeof *image;
  if (kept == 0)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "all the images in %s count as masks. Tell them apart with --mask-suffix, such as "
                "_mask or .png.",
                root->shown);
  return STOKER_OK;
}

/* ---- Pairing ---- */

typedef struct {
  const folder *mask_folder, *root;
  image_list *masks, *images;
  const reporter *reporter;
  name_index index; /* of the masks */
  split_set splits; /* whose images may take a mask that lies in no split's folder */
  stoker_error *error;
} pairing;

/* A mask's `label` is the image that has it. */
static void pair(const pairing *pairing, size_t number) {
  image_entry *images = image_entries(pairing->images), *image = &images[number];
  const char *key = key_at(pairing->root, pairing->images, number);
  bool is_in_scope = pairing->splits & only_split(split_of_path(key));
  name_match match = name_index_find(&pairing->index, key,
                                     ALL_SPLITS & ~(is_in_scope ? 0 : only_split(SPLIT_NONE)));
  if (!match.quality)
    return;
  image_entry *mask = &image_entries(pairing->masks)[match.item],
              *rival = &image_entries(pairing->masks)[match.rival];
  if (mask->label >= 0)
    images[mask->label].flaw = FLAW_UNCLEAR_MASK;
  if (mask->label >= 0 || rival != mask)
    image->flaw = FLAW_UNCLEAR_MASK;
  mask->label = rival->label = (int64_t)number;
  image->mask = mask->file;
}

static stoker_status index_mask(pairing *pairing, const char *key, size_t number) {
  size_t length = shared_length(key, pairing->reporter->options->mask_suffix);
  return name_index_add(&pairing->index, key, length, number, pairing->error);
}

static stoker_status choose_splits(pairing *pairing) {
  uint8_t *fitted = calloc(image_count(pairing->masks) + 1, 1); /* a split_set for each */
  if (!fitted)
    return FAIL_MEMORY(pairing->error);
  for (size_t i = 0; i < image_count(pairing->images); i++) {
    const char *key = key_at(pairing->root, pairing->images, i);
    name_match match = name_index_find(&pairing->index, key, ALL_SPLITS);
    if (match.splits == only_split(SPLIT_NONE))
      fitted[match.item] |= only_split(split_of_path(key));
  }
  scope_tally tally = {0};
  for (size_t i = 0; i < image_count(pairing->masks); i++)
    scope_count(&tally, fitted[i]);
  free(fitted);
  return scope_choose(&tally, pairing->mask_folder->shown, pairing->root, pairing->images,
                      pairing->reporter, &pairing->splits, pairing->error);
}

static stoker_status pair_all(pairing *pairing) {
  for (size_t i = 0; i < image_count(pairing->masks); i++)
    TRY(index_mask(pairing, key_at(pairing->mask_folder, pairing->masks, i), i));
  name_index_finish(&pairing->index);
  TRY(choose_splits(pairing));
  for (size_t i = 0; i < image_count(pairing->images); i++)
    pair(pairing, i);
  return STOKER_OK;
}

/* Both lists are in order, so a folder's masks are neighbours, as are its images. */
static stoker_status pair_in_each_folder(pairing *pairing, const char *path) {
  const folder *root = pairing->root;
  for (size_t mask = 0, image = 0; mask < image_count(pairing->masks);) {
    const char *first = key_at(root, pairing->masks, mask);
    size_t length = folders_length(first, 1);
    name_index_free(&pairing->index);
    for (const char *key; mask < image_count(pairing->masks) &&
                          strncmp(key = key_at(root, pairing->masks, mask), first, length) == 0;
         mask++)
      TRY(index_mask(pairing, below_each(key, path), mask));
    name_index_finish(&pairing->index);
    for (; image < image_count(pairing->images); image++) {
      int order = strncmp(key_at(root, pairing->images, image), first, length);
      if (order > 0)
        break;
      if (order == 0)
        pair(pairing, image);
    }
  }
  return STOKER_OK;
}

static bool are_in_each_folder(const pairing *pairing, const char *path) {
  bool is_so = pairing->mask_folder->listing == pairing->root->listing &&
               strcmp(pairing->mask_folder->prefix, pairing->root->prefix) == 0;
  for (size_t i = 0; is_so && i < image_count(pairing->masks); i++)
    is_so = below_each(key_at(pairing->root, pairing->masks, i), path);
  return is_so;
}

stoker_status masks_pair(const folder *mask_folder, image_list *masks, const folder *root,
                         image_list *images, const reporter *reporter, stoker_error *error) {
  pairing pairing = {mask_folder, root, masks, images, reporter, {{0}}, ALL_SPLITS, error};
  char *path = path_tidy(reporter->options->masks);
  if (!path)
    return FAIL_MEMORY(error);
  stoker_status status =
      are_in_each_folder(&pairing, path) ? pair_in_each_folder(&pairing, path) : pair_all(&pairing);
  name_index_free(&pairing.index);
  free(path);
  TRY(status);
  for (size_t i = 0; i < image_count(images); i++) {
    image_entry *image = &image_entries(images)[i];
    if (!image->mask && !image->flaw)
      image->flaw = FLAW_NO_MASK;
  }

  examples unused = {0};
  for (size_t i = 0; i < image_count(masks); i++)
    if (image_entries(masks)[i].label < 0)
      examples_add(&unused, "%s", folder_key(mask_folder, image_entries(masks)[i].file->path));
  if (unused.count == image_count(masks))
    return FAIL(
        error, STOKER_ERROR_SOURCE,
        "no mask in %s has an image's name: they are named like %s, and the images like %s. "
        "Give what masks add to the stem with --mask-suffix.",
        mask_folder->shown, folder_key(mask_folder, image_entries(masks)->file->path),
        folder_key(root, image_entries(images)->file->path));
  return report_examples(reporter, &unused, "mask", "without an image", error);
}
