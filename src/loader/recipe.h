/* What a loader's batches hold. A recipe doesn't change once made, so all workers share it. */
#ifndef STOKER_LOADER_RECIPE_H
#define STOKER_LOADER_RECIPE_H

#include "augment/canvas.h"
#include "augment/plan.h"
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
  OUTPUT_LIST, /* of values of no fixed size. Its rows are those of a value_list */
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
  bool reduces; /* scaled_idct */
  bool skips;   /* on_error="skip" */
  double timeout;
  size_t output_count;
  recipe_output outputs[MAX_BATCH_FIELDS];
  stoker_tensor shapes[MAX_BATCH_FIELDS]; /* the loader sets their number of rows */
} recipe;

/* Checks the fields, the dtype and that the images will have one size, as far as that is quick to
 * see. Free the recipe whether or not this succeeds. */
stoker_status recipe_init(recipe *recipe, const stoker_dataset *dataset,
                          const stoker_loader_options *options, stoker_error *error);
void recipe_free(recipe *recipe);

/* Fails, with the cause alone, unless a plan that ends in `last` gives the batch's `image`. */
stoker_status recipe_check_size(const canvas *image, const plan_op *last, stoker_error *error);

/* Bit i is set if output i is of that kind. */
uint32_t recipe_outputs_of(const recipe *recipe, output_kind kind);

static inline bool recipe_mixes(const recipe *recipe) {
  return transform_mixes(&recipe->views[0].transform);
}

#endif
