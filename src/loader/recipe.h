/* What a loader's batches hold. A recipe doesn't change once made, so all workers share it. */
#ifndef STOKER_LOADER_RECIPE_H
#define STOKER_LOADER_RECIPE_H

#include "augment/canvas.h"
#include "augment/transform.h"
#include "loader/dataset.h"

enum { MAX_BATCH_FIELDS = 32 };

typedef enum {
  OUTPUT_IMAGE,
  OUTPUT_DENSE_IMAGE, /* from an array that already has the sample's size and layout */
  OUTPUT_MASK,
  OUTPUT_INTEGER,
  OUTPUT_ONE_HOT,
  OUTPUT_MULTI_HOT,
  OUTPUT_ARRAY,
  OUTPUT_INDEX,
  OUTPUT_VALID
} output_kind;

typedef struct {
  stoker_transform transform;
  value_map values;
} recipe_view;

/* One tensor of a batch. */
typedef struct {
  output_kind kind;
  int field;       /* in the data set */
  size_t row_size; /* in bytes */
  bool is_mixed;   /* by MixUp or CutMix */
  /* For an image or a mask: its view's number, and a sample with no data. */
  int view;
  canvas image;
} recipe_output;

typedef struct {
  stoker_dataset *dataset;
  recipe_view *views; /* at least one */
  int view_count;
  int32_t ignore_value;
  size_t output_count;
  recipe_output outputs[MAX_BATCH_FIELDS];
  stoker_tensor shapes[MAX_BATCH_FIELDS]; /* the loader sets their number of rows */
} recipe;

/* Checks the fields, the dtype and that all images will have one size. Free the recipe whether or
 * not this succeeds. */
stoker_status recipe_init(recipe *recipe, const stoker_dataset *dataset,
                          const stoker_loader_options *options, stoker_error *error);
void recipe_free(recipe *recipe);

/* Bit i is set if output i is an OUTPUT_IMAGE. */
uint32_t recipe_images(const recipe *recipe);

static inline bool recipe_mixes(const recipe *recipe) {
  return transform_mixes(&recipe->views[0].transform);
}

#endif
