#include "trial.h"

#include <stdlib.h>

#include "io/url.h"

enum { USUAL_SIZE = 224, LARGEST_SIZE = 16384, TRIVIAL_AUGMENT_BINS = 31 };

typedef enum { AUGMENT_CROP, AUGMENT_TRIVIAL, AUGMENT_NONE } augmentation;

static const struct {
  const char *name, *words;
} AUGMENTATIONS[] = {
    [AUGMENT_CROP] = {"crop", "a random crop and flip"},
    [AUGMENT_TRIVIAL] = {"trivial", "a random crop and flip, and TrivialAugmentWide"},
    [AUGMENT_NONE] = {"none", "a resize and a centre crop"},
};

static struct {
  uint64_t size, seed;
  augmentation augmentation;
} settings;

const char *trial_set_option(int option, const char *value) {
  if (option == TRIAL_SEED)
    return parse_number(value, UINT64_MAX, &settings.seed) ? NULL : "a number from 0 to 2^64 - 1";
  if (option == TRIAL_SIZE)
    return parse_number(value, LARGEST_SIZE, &settings.size) && settings.size
               ? NULL
               : "a number from 1 to 16384";
  for (size_t i = 0; i < COUNT_OF(AUGMENTATIONS); i++) {
    if (strcmp(value, AUGMENTATIONS[i].name) == 0) {
      settings.augmentation = (augmentation)i;
      return NULL;
    }
  }
  return "crop, trivial or none";
}

static void find_fields(trial *trial) {
  const stoker_field *field;
  for (size_t i = 0; (field = stoker_dataset_field(trial->dataset, i)); i++) {
    if (field->type == STOKER_FIELD_IMAGE && !trial->image)
      trial->image = field;
    else if (field->type == STOKER_FIELD_MASK && !trial->mask)
      trial->mask = field;
    else if (strcmp(field->name, "label") == 0)
      trial->label = field;
  }
}

static stoker_status choose_size(trial *trial, stoker_error *error) {
  trial->size = settings.size ? (int32_t)settings.size : USUAL_SIZE;
  if (settings.size)
    return STOKER_OK;
  const stoker_tensor *first;
  TRY(stoker_dataset_value(trial->dataset, trial->image->name, 0, &first, error));
  if (first) {
    trial->size = (int32_t)MIN(MIN(first->shape[0], first->shape[1]), USUAL_SIZE);
    stoker_tensor_release(first);
  }
  return STOKER_OK;
}

static stoker_status add_steps(stoker_transform *transform, int32_t size, stoker_error *error) {
  if (settings.augmentation == AUGMENT_NONE) {
    TRY(stoker_transform_resize_shorter(transform, size, 0, STOKER_FILTER_BILINEAR, error));
    return stoker_transform_center_crop(transform, size, size, error);
  }
  TRY(stoker_transform_random_resized_crop(transform, size, size, 0.08, 1, 3.0 / 4, 4.0 / 3,
                                           STOKER_FILTER_BILINEAR, error));
  TRY(stoker_transform_horizontal_flip(transform, 0.5, error));
  if (settings.augmentation == AUGMENT_TRIVIAL)
    TRY(stoker_transform_trivial_augment_wide(transform, TRIVIAL_AUGMENT_BINS,
                                              STOKER_FILTER_BILINEAR, NULL, error));
  return STOKER_OK;
}

static stoker_status make_loader(trial *trial, stoker_loader_options options,
                                 stoker_transform *transform, stoker_error *error) {
  TRY(add_steps(transform, trial->size, error));
  const char *fields[] = {"index", trial->image->name, trial->mask ? trial->mask->name : NULL};
  options.fields = fields;
  options.field_count = trial->mask ? TRIAL_MASKS + 1 : TRIAL_IMAGES + 1;
  options.transform = transform;
  options.seed = settings.seed;
  return stoker_loader_create(trial->dataset, &options, &trial->loader, error);
}

stoker_status trial_open(trial *trial, const char *path, const stoker_loader_options *options,
                         stoker_error *error) {
  memset(trial, 0, sizeof *trial);
  trial->augmentation = AUGMENTATIONS[settings.augmentation].words;
  TRY(stoker_dataset_open(path, NULL, &trial->dataset, error));
  if (!(trial->name = path_is_url(path) ? url_public_name(path) : strdup(path)))
    return FAIL_MEMORY(error);
  find_fields(trial);
  if (!trial->image || stoker_dataset_size(trial->dataset) == 0)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s has no images", trial->name);
  TRY(choose_size(trial, error));
  stoker_transform *transform;
  TRY(stoker_transform_create(&transform, error));
  stoker_status status = make_loader(trial, *options, transform, error);
  stoker_transform_destroy(transform);
  return status;
}

void trial_close(trial *trial) {
  stoker_loader_close(trial->loader);
  stoker_dataset_close(trial->dataset);
  free(trial->name);
}
