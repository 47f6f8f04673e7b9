#include "pack/folder_source.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "pack/class_folders.h"
#include "pack/file_names.h"
#include "pack/label_rows.h"
#include "pack/masks.h"
#include "pack/splits.h"

enum { IMAGE_FIELD, LABEL_FIELD, MASK_FIELD, MOST_FIELDS };

typedef struct {
  source source;
  stoker_field fields[MOST_FIELDS];
  const folder_plan *plan;
  image_group group;
} folder_source;

/* ---- Giving items ---- */

static stoker_status read_value(const listing *listing, const listed_file *file, source_item *item,
                                size_t field, stoker_error *error) {
  const byte_buffer *bytes = &item->contents[field].bytes;
  TRY(listing->read(listing, file, UINT64_MAX, &item->contents[field], error));
  item->values[field] = (stoker_value){.data = bytes->data, .size = bytes->size};
  return STOKER_OK;
}

static stoker_value label_value(const folder_plan *plan, int64_t label) {
  if (label < 0 || !plan->labels.field.type)
    return (stoker_value){.number = label};
  byte_span value = table_labels_of(&plan->labels, label);
  if (plan->labels.field.type == STOKER_FIELD_CLASS)
    return (stoker_value){.number = value.size ? (int64_t)load_u32(value.data) : -1};
  return (stoker_value){.data = value.data, .size = value.size};
}

static stoker_status get_item(const source *source, uint64_t number, source_item *item,
                              stoker_error *error) {
  const folder_source *own = (const void *)source;
  const folder *masks = &own->plan->mask_folder;
  const image_entry *image = &image_entries(&own->group.images)[number];
  if (snprintf(item->key, sizeof item->key, "%s",
               folder_key(&own->group.folder, image->file->path)) >= STOKER_KEY_SIZE)
    return FAIL(error, STOKER_ERROR_SOURCE, "its path is too long");
  item->values[LABEL_FIELD] = label_value(own->plan, image->label);
  TRY(read_value(own->group.folder.listing, image->file, item, IMAGE_FIELD, error));
  if (!image->mask)
    return STOKER_OK;
  item->origins[MASK_FIELD] = folder_key(masks, image->mask->path);
  stoker_status status = read_value(masks->listing, image->mask, item, MASK_FIELD, error);
  if (status != STOKER_OK)
    error_prepend(error, "its mask %s: ", item->origins[MASK_FIELD]);
  return status;
}

static uint64_t outline(const source *source) {
  const folder_source *own = (const void *)source;
  uint64_t hash = 0;
  for (int64_t i = 0; i < source->count; i++) {
    const image_entry *image = &image_entries(&own->group.images)[i];
    const char *key = folder_key(&own->group.folder, image->file->path);
    const char *mask = image->mask ? folder_key(&own->plan->mask_folder, image->mask->path) : "";
    stoker_value label = label_value(own->plan, image->label);
    hash = hash_bytes(key, strlen(key) + 1, hash);
    hash = hash_bytes(mask, strlen(mask) + 1, hash);
    hash = label.data ? hash_bytes(label.data, label.size, hash)
                      : hash_bytes(&label.number, sizeof label.number, hash);
  }
  return hash;
}

static void close_source(source *source) {
  folder_source *own = (void *)source;
  folder_free(&own->group.folder);
  buffer_free(&own->group.images.entries);
  free(own);
}

/* ---- Leaving images out ---- */

/* A split in which no image has a row, or none a mask, is one to predict on. */
static void forgive_whole_split(folder_source *split, const reporter *reporter) {
  image_entry *images = image_entries(&split->group.images);
  size_t count = image_count(&split->group.images), with_row = 0, with_mask = 0;
  for (size_t i = 0; i < count; i++) {
    with_row += images[i].label >= 0;
    with_mask += images[i].mask != NULL;
  }
  bool lacks_rows = reporter->options->labels && !with_row,
       lacks_masks = reporter->options->masks && !with_mask;
  for (image_entry *image = images; image < images + count; image++) {
    if (lacks_rows && image->flaw == FLAW_NO_ROW)
      image->flaw = reporter->options->masks && !image->mask ? FLAW_NO_MASK : FLAW_NONE;
    if (lacks_masks && image->flaw == FLAW_NO_MASK)
      image->flaw = FLAW_NONE;
  }
  if (lacks_rows)
    report_warning(reporter, "no image in %s has a row, so it is packed without labels",
                   split->group.folder.shown);
  if (lacks_masks)
    report_warning(reporter, "no image in %s has a mask, so it is packed without masks",
                   split->group.folder.shown);
}

static stoker_status drop_flawed(folder_source *own, const reporter *reporter,
                                 stoker_error *error) {
  /* Rows that disagree have been named with their lines. */
  static const char *const FLAWS[FLAW_COUNT] = {
      [FLAW_NO_ROW] = "without a row",
      [FLAW_NO_MASK] = "without a mask",
      [FLAW_UNCLEAR_MASK] = "with two masks, or with one that another image fits too"};
  examples flawed[FLAW_COUNT] = {0};
  image_entry *images = image_entries(&own->group.images);
  size_t kept = 0;
  for (size_t i = 0; i < image_count(&own->group.images); i++) {
    if (images[i].flaw)
      examples_add(&flawed[images[i].flaw], "%s",
                   folder_key(&own->plan->root, images[i].file->path));
    else
      images[kept++] = images[i];
  }
  own->group.skipped += (int64_t)(image_count(&own->group.images) - kept);
  own->group.images.entries.size = kept * sizeof *images;
  for (size_t flaw = 0; flaw < FLAW_COUNT; flaw++)
    if (FLAWS[flaw])
      TRY(report_examples(reporter, &flawed[flaw], "file", FLAWS[flaw], error));
  return STOKER_OK;
}

/* ---- The sources ---- */

static size_t folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash - path : 0;
}

static int compare_places(const void *left, const void *right) {
  const char *a = ((const image_entry *)left)->file->path,
             *b = ((const image_entry *)right)->file->path;
  size_t a_length = folder_length(a), b_length = folder_length(b);
  if (a_length == b_length)
    return strcmp(a, b);
  int order = memcmp(a, b, MIN(a_length, b_length));
  return order ? order : a_length < b_length ? -1 : 1;
}

/* As torchvision's ImageFolder: by class, then by the folder's path, then by name. */
static int compare_classes(const void *left, const void *right) {
  const image_entry *a = left, *b = right;
  return a->label == b->label ? compare_places(a, b) : a->label < b->label ? -1 : 1;
}

static void finish_source(folder_source *own) {
  const folder_plan *plan = own->plan;
  size_t count = image_count(&own->group.images);
  if (count)
    qsort(image_entries(&own->group.images), count, sizeof(image_entry),
          own->group.has_class_folders ? compare_classes : compare_places);
  stoker_field by_folder = {.type = STOKER_FIELD_CLASS,
                            .classes = name_list_names(&plan->class_names),
                            .class_count = name_list_count(&plan->class_names)};
  own->fields[IMAGE_FIELD] = (stoker_field){.name = "image", .type = STOKER_FIELD_IMAGE};
  own->fields[LABEL_FIELD] = plan->labels.field.type ? plan->labels.field : by_folder;
  own->fields[LABEL_FIELD].name = "label";
  own->fields[MASK_FIELD] = (stoker_field){.name = "mask", .type = STOKER_FIELD_MASK};
  own->source.fields = own->fields;
  own->source.field_count = plan->mask_folder.listing ? MOST_FIELDS : MASK_FIELD;
  own->source.skipped = own->group.skipped;
  own->source.count = (int64_t)count;
  own->source.place = own->group.folder.shown;
  own->source.is_remote = plan->root.listing->is_remote ||
                          (plan->mask_folder.listing && plan->mask_folder.listing->is_remote);
}

/* Gives the folder in `folder` that holds all the images, which are in the listing's order. */
static bool find_only_folder(const folder *folder, const image_list *images, char name[PATH_MAX]) {
  const char *first = folder_key(folder, image_entries(images)->file->path);
  const char *last = folder_key(folder, image_entries(images)[image_count(images) - 1].file->path);
  size_t length = strcspn(first, "/");
  snprintf(name, PATH_MAX, "%.*s", (int)length, first);
  return first[length] && strncmp(first, last, length + 1) == 0;
}

/* `path` is a split's folder, or is empty. */
static stoker_status add_source(const folder_plan *plan, const char *path, source_set *sources,
                                stoker_error *error) {
  folder_source *own = calloc(1, sizeof *own);
  if (!own)
    return FAIL_MEMORY(error);
  *own = (folder_source){.source = {.get = get_item, .outline = outline, .close = close_source},
                         .plan = plan};
  char name[SPLIT_NAME_SIZE + 1] = {0};
  for (size_t i = 0; i < SPLIT_NAME_SIZE && path[i]; i++)
    name[i] = ascii_lower(path[i]);
  TRY(source_set_add(sources, name, &own->source, error));
  TRY(folder_enter(&plan->root, path, &own->group.folder, error));
  if (plan->has_masks_in_splits)
    TRY(masks_enter_images(&plan->root, &plan->images, &own->group.folder, error));
  for (size_t i = 0; i < image_count(&plan->images); i++)
    if (folder_key(&own->group.folder, image_entries(&plan->images)[i].file->path))
      TRY(buffer_append(&own->group.images.entries, &image_entries(&plan->images)[i],
                        sizeof(image_entry), error));
  own->group.is_training = split_mentioned(path) == SPLIT_TRAIN;

  /* Unpacking train.zip into a folder of its name gives train/train. */
  char inner[PATH_MAX];
  while (image_count(&own->group.images) &&
         find_only_folder(&own->group.folder, &own->group.images, inner) &&
         strcasecmp(inner, path) == 0)
    TRY(folder_enter(&own->group.folder, inner, &own->group.folder, error));
  return STOKER_OK;
}

static folder_source *source_at(const source_set *sources, size_t number) {
  return (void *)sources->splits[number].source;
}

static stoker_status report_outside_splits(const folder_plan *plan, const source_set *sources,
                                           const reporter *reporter, stoker_error *error) {
  examples outside = {0};
  for (size_t i = 0; i < image_count(&plan->images); i++) {
    const char *path = image_entries(&plan->images)[i].file->path;
    size_t split = 0;
    while (split < sources->count && !folder_key(&source_at(sources, split)->group.folder, path))
      split++;
    if (split == sources->count)
      examples_add(&outside, "%s", folder_key(&plan->root, path));
  }
  source_at(sources, 0)->group.skipped += (int64_t)outside.count;
  return report_examples(reporter, &outside, "file", "outside the splits' folders", error);
}

static stoker_status add_sources(folder_plan *plan, const reporter *reporter, source_set *sources,
                                 stoker_error *error) {
  name_list splits = {0};
  stoker_status status = split_folders_find(&plan->root, &plan->images, reporter, &splits, error);
  size_t count = name_list_count(&splits);
  for (size_t i = 0; i < MAX(count, 1) && status == STOKER_OK; i++)
    status = add_source(plan, count ? name_list_names(&splits)[i] : "", sources, error);
  name_list_free(&splits);
  TRY(status);
  TRY(report_outside_splits(plan, sources, reporter, error));
  buffer_free(&plan->images.entries);
  return STOKER_OK;
}

/* A root that holds a folder of images and the folder of masks has no class named "images". */
static stoker_status set_masks_apart(folder_plan *plan, const char *suffix, stoker_error *error) {
  size_t count = image_count(&plan->images);
  TRY(masks_select(&plan->mask_folder, suffix, &plan->masks, &plan->root, &plan->images, error));
  if (count == image_count(&plan->images) ||
      strcmp(plan->mask_folder.prefix, plan->root.prefix) == 0)
    return STOKER_OK;
  char name[PATH_MAX];
  return find_only_folder(&plan->root, &plan->images, name)
             ? folder_enter(&plan->root, name, &plan->root, error)
             : STOKER_OK;
}

static void warn_of_other_files(const image_list *images, const char *first,
                                const reporter *reporter) {
  if (images->other_count == 1)
    report_warning(reporter, "passed over 1 file that is not an image: %s", first);
  else
    report_warning(reporter, "passed over %zu files that are not images, such as %s",
                   images->other_count, first);
}

stoker_status folder_sources_open(folder_plan *plan, const source_request *request,
                                  source_set *sources, stoker_error *error) {
  const stoker_pack_options *options = request->options;
  reporter *reporter = request->reporter;
  plan->is_used = true;
  if (plan->images.other_count)
    warn_of_other_files(&plan->images, folder_key(&plan->root, plan->images.first_other->path),
                        reporter);
  if (options->masks)
    TRY(set_masks_apart(plan, options->mask_suffix, error));
  reporter->source = plan->root.shown;
  if (options->labels)
    TRY(labels_assign((byte_span){plan->table.data, plan->table.size}, &plan->root, &plan->images,
                      reporter, &plan->labels, error));
  buffer_free(&plan->table);
  if (options->masks)
    TRY(masks_pair(&plan->mask_folder, &plan->masks, &plan->root, &plan->images, reporter, error));
  TRY(add_sources(plan, reporter, sources, error));

  const image_list *inner_masks =
      plan->mask_folder.listing == plan->root.listing ? &plan->masks : NULL;
  image_group *groups[MOST_SPLITS];
  for (size_t i = 0; i < sources->count; i++)
    groups[i] = &source_at(sources, i)->group;
  if (!options->labels && options->label_type != STOKER_LABELS_NONE)
    TRY(class_folders_label(groups, sources->count, inner_masks, reporter, &plan->class_names,
                            error));
  bool is_split = *sources->splits[0].name;
  TRY(folder_report_litter(&plan->root, !is_split && source_at(sources, 0)->group.has_class_folders,
                           reporter, error));
  for (size_t i = 0; i < sources->count; i++) {
    folder_source *own = source_at(sources, i);
    if (sources->count > 1)
      forgive_whole_split(own, reporter);
    TRY(drop_flawed(own, reporter, error));
    finish_source(own);
    reporter->counts.skipped += own->source.skipped;
  }
  return STOKER_OK;
}

void folder_plan_free(folder_plan *plan) {
  folder_free(&plan->root);
  folder_free(&plan->mask_folder);
  buffer_free(&plan->images.entries);
  buffer_free(&plan->masks.entries);
  buffer_free(&plan->table);
  table_labels_free(&plan->labels);
  name_list_free(&plan->class_names);
}
