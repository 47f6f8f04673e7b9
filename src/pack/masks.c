#include "pack/masks.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "pack/file_names.h"
#include "pack/name_index.h"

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

/* A mask's `label` is the image that has it. */
static void pair(const name_index *index, image_list *masks, const folder *root,
                 image_list *images) {
  for (size_t i = 0; i < image_count(images); i++) {
    image_entry *image = &image_entries(images)[i];
    name_match match = name_index_find(index, folder_key(root, image->file->path));
    if (!match.quality) {
      image->flaw = image->flaw ? image->flaw : FLAW_NO_MASK;
      continue;
    }
    image_entry *mask = &image_entries(masks)[match.item],
                *rival = &image_entries(masks)[match.rival];
    if (mask->label >= 0)
      image_entries(images)[mask->label].flaw = FLAW_UNCLEAR_MASK;
    if (mask->label >= 0 || rival != mask)
      image->flaw = FLAW_UNCLEAR_MASK;
    mask->label = rival->label = (int64_t)i;
    image->mask = mask->file;
  }
}

stoker_status masks_pair(const folder *mask_folder, image_list *masks, const folder *root,
                         image_list *images, const reporter *reporter, stoker_error *error) {
  name_index index = {0};
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < image_count(masks) && status == STOKER_OK; i++) {
    const char *key = folder_key(mask_folder, image_entries(masks)[i].file->path);
    status =
        name_index_add(&index, key, shared_length(key, reporter->options->mask_suffix), i, error);
  }
  name_index_finish(&index);
  pair(&index, masks, root, images);
  name_index_free(&index);
  TRY(status);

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
