#include "pack/class_folders.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "pack/masks.h"
#include "pack/source.h"
#include "pack/splits.h"
#include "pack/text.h"

typedef struct {
  image_group *const *groups;
  size_t count;
  name_list used[MOST_SPLITS]; /* for each group, its folders that hold images */
  name_list all;               /* the classes, with their folders' own bytes */
  reporter *reporter;
  stoker_error *error;
} labelling;

static const char *key_at(const image_group *group, size_t image) {
  return folder_key(&group->folder, image_entries(&group->images)[image].file->path);
}

/* ---- Which folders are classes ---- */

static bool is_trusted(const labelling *labelling, size_t group) {
  return name_list_count(&labelling->used[group]) > !labelling->groups[group]->is_training;
}

/* As "unknown" in test/unknown, which is there only since ImageFolder needs one. */
static bool has_placeholder(const labelling *labelling, size_t group) {
  if (name_list_count(&labelling->used[group]) != 1 || is_trusted(labelling, group))
    return false;
  const char *name = name_list_names(&labelling->used[group])[0];
  bool can_tell = false;
  for (size_t other = 0; other < labelling->count; other++) {
    if (is_trusted(labelling, other) && name_list_find(&labelling->used[other], name) >= 0)
      return false;
    can_tell |= is_trusted(labelling, other);
  }
  return can_tell;
}

static stoker_status add_classes(labelling *labelling, size_t number, const image_list *masks) {
  image_group *group = labelling->groups[number];
  const name_list *used = &labelling->used[number];
  if (has_placeholder(labelling, number)) {
    report_warning(labelling->reporter,
                   "%s is packed without labels, since its only folder, \"%s\", is no class of the "
                   "other splits",
                   group->folder.shown, name_list_names(used)[0]);
    return STOKER_OK;
  }
  if (!(group->has_class_folders = name_list_count(used)))
    return STOKER_OK;
  name_list children = {0};
  stoker_status status = folder_children(&group->folder, &children, labelling->error);
  for (size_t i = 0; i < name_list_count(&children) && status == STOKER_OK; i++) {
    const char *name = name_list_names(&children)[i];
    if (name_list_find(used, name) >= 0 || !masks || !masks_lie_in(masks, &group->folder, name))
      status = name_list_add(&labelling->all, name, labelling->error);
  }
  name_list_free(&children);
  return status;
}

static stoker_status name_classes(const name_list *folders, name_list *classes,
                                  stoker_error *error) {
  for (size_t i = 0; i < name_list_count(folders); i++) {
    char *name = text_escape(name_list_names(folders)[i], ESCAPE_INVALID);
    stoker_status status = name ? name_list_add(classes, name, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK && name_list_count(classes) == i)
      status = FAIL(error, STOKER_ERROR_SOURCE,
                    "two class folders would be named \"%s\". Rename one.", name);
    free(name);
    TRY(status);
  }
  return STOKER_OK;
}

/* ---- The images ---- */

static stoker_status check_few_are_loose(const image_group *group, stoker_error *error) {
  size_t loose = 0, count = image_count(&group->images);
  for (size_t i = 0; i < count; i++)
    loose += !strchr(key_at(group, i), '/') && !image_entries(&group->images)[i].file->is_broken;
  if (loose <= count - loose)
    return STOKER_OK;
  return FAIL(
      error, STOKER_ERROR_SOURCE,
      "%s has %zu images at its top and only %zu in folders, which therefore may not be "
      "classes. Pack them all without labels with --label-type none, or move those at the top.",
      group->folder.shown, loose, count - loose);
}

/* Reading a broken file tells what is wrong with it. */
static stoker_status report_loose(const labelling *labelling, image_group *group, size_t image) {
  const listing *listing = group->folder.listing;
  const listed_file *file = image_entries(&group->images)[image].file;
  stoker_error cause = {"it lies beside the class folders, so it has no class"};
  content nothing = {0};
  if (file->is_broken)
    listing->read(listing, file, 0, &nothing, &cause);
  buffer_free(&nothing.bytes);
  reporter within = *labelling->reporter;
  within.source = group->folder.shown;
  group->skipped++;
  return report_unusable(&within, key_at(group, image), cause.message, labelling->error);
}

static stoker_status label_group(const labelling *labelling, image_group *group) {
  TRY(check_few_are_loose(group, labelling->error));
  image_entry *images = image_entries(&group->images);
  size_t kept = 0;
  for (size_t i = 0; i < image_count(&group->images); i++) {
    const char *key = key_at(group, i), *slash = strchr(key, '/');
    if (!slash) {
      TRY(report_loose(labelling, group, i));
      continue;
    }
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)(slash - key), key);
    images[i].label = name_list_find(&labelling->all, name);
    images[kept++] = images[i];
  }
  group->images.entries.size = kept * sizeof *images;
  return STOKER_OK;
}

/* ---- What looks wrong ---- */

static void warn_of_only_class(const labelling *labelling, size_t number) {
  const image_group *group = labelling->groups[number];
  if (name_list_count(&labelling->used[number]) == 1 &&
      has_deep_image(&group->folder, &group->images))
    report_warning(labelling->reporter,
                   "\"%s\" is the only class in %s. If the folders in it are the classes, give it "
                   "as the source.",
                   name_list_names(&labelling->used[number])[0], group->folder.shown);
}

static void warn_of_unused_classes(const labelling *labelling) {
  bool has_training = false;
  for (size_t i = 0; i < labelling->count; i++)
    has_training |= labelling->groups[i]->is_training && labelling->groups[i]->has_class_folders;
  examples untrained = {0};
  for (size_t label = 0; label < name_list_count(&labelling->all); label++) {
    const char *name = name_list_names(&labelling->all)[label];
    bool is_used = false, is_trained = false;
    for (size_t i = 0; i < labelling->count; i++) {
      bool has_it =
          labelling->groups[i]->has_class_folders && name_list_find(&labelling->used[i], name) >= 0;
      is_used |= has_it;
      is_trained |= has_it && labelling->groups[i]->is_training;
    }
    if (!is_used)
      report_warning(labelling->reporter,
                     "the class \"%s\" has no images. It keeps its number, %zu.", name, label);
    else if (has_training && !is_trained)
      examples_add(&untrained, "\"%s\"", name);
  }
  if (untrained.count)
    report_warning(labelling->reporter, "the training split lacks %zu class%s that another has: %s",
                   untrained.count, plural(untrained.count, "es"), examples_text(&untrained));
}

static stoker_status label_all(labelling *labelling, const image_list *masks, name_list *classes) {
  for (size_t i = 0; i < labelling->count; i++) {
    const image_group *group = labelling->groups[i];
    TRY(folders_with_images(&group->folder, &group->images, &labelling->used[i], labelling->error));
  }
  for (size_t i = 0; i < labelling->count; i++)
    TRY(add_classes(labelling, i, masks));
  name_list_sort(&labelling->all, 0, BY_CODE_POINT);
  TRY(name_classes(&labelling->all, classes, labelling->error));
  for (size_t i = 0; i < labelling->count; i++)
    if (labelling->groups[i]->has_class_folders) {
      TRY(label_group(labelling, labelling->groups[i]));
      warn_of_only_class(labelling, i);
    }
  warn_of_unused_classes(labelling);
  return STOKER_OK;
}

stoker_status class_folders_label(image_group *const *groups, size_t count, const image_list *masks,
                                  reporter *reporter, name_list *classes, stoker_error *error) {
  labelling labelling = {.groups = groups, .count = count, .reporter = reporter, .error = error};
  stoker_status status = label_all(&labelling, masks, classes);
  for (size_t i = 0; i < count; i++)
    name_list_free(&labelling.used[i]);
  name_list_free(&labelling.all);
  return status;
}
