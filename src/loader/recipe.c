#include "loader/recipe.h"

#include <stdlib.h>

#include "loader/patience.h"
#include "loader/skipping.h"
#include "loader/tensor.h"

enum { MOST_PLANNED = 1 << 21, FEW_PLANNED = 4096 };

/* ---- Views ---- */

static stoker_status copy_views(recipe *recipe, const stoker_loader_options *options,
                                stoker_error *error) {
  if (options->views && options->transform)
    return REFUSE(error, "give a transform or views, not both");
  const stoker_transform *const *transforms = options->views ? options->views : &options->transform;
  size_t count = options->views ? options->view_count : 1;
  if (count < 1 || count > MAX_BATCH_FIELDS)
    return REFUSE(error, "there must be from 1 to %d views, not %zu", MAX_BATCH_FIELDS, count);
  recipe->views = calloc(count, sizeof *recipe->views);
  if (!recipe->views)
    return FAIL_MEMORY(error);
  recipe->view_count = (int)count;
  for (size_t i = 0; i < count; i++) {
    if (transforms[i])
      recipe->views[i].transform = *transforms[i];
    if (count > 1 && transform_mixes(&recipe->views[i].transform))
      return REFUSE(error,
                    "MixUp and CutMix can't go with several views, which share their labels");
  }
  return STOKER_OK;
}

static stoker_status choose_dtype(recipe_view *view, stoker_dtype dtype, stoker_error *error) {
  const stoker_transform *transform = &view->transform;
  if (dtype == STOKER_DTYPE_AUTO)
    dtype = transform->scaled ? STOKER_DTYPE_FLOAT32 : STOKER_DTYPE_UINT8;
  if ((unsigned)dtype > STOKER_DTYPE_BFLOAT16)
    return REFUSE(error, "dtype must be uint8, float32, float16 or bfloat16");
  if (dtype == STOKER_DTYPE_UINT8 && transform->scaled)
    return REFUSE(error,
                  "uint8 can't hold what ToTensor or Normalize gives. Choose a float dtype.");
  view->values.dtype = dtype;
  if (dtype != STOKER_DTYPE_UINT8)
    value_map_build(&view->values, dtype, transform->scaled, transform->normalizations,
                    transform->normalization_count);
  return STOKER_OK;
}

/* ---- Outputs ---- */

static stoker_status add_output(recipe *recipe, recipe_output output, stoker_tensor shape,
                                stoker_error *error) {
  if (recipe->output_count == MAX_BATCH_FIELDS)
    return REFUSE(error, "a batch has at most %d tensors", MAX_BATCH_FIELDS);
  shape.shape[0] = 1;
  TRY(tensor_size(&shape, &output.row_size, error));
  recipe->shapes[recipe->output_count] = shape;
  recipe->outputs[recipe->output_count++] = output;
  return STOKER_OK;
}

static stoker_status add_numbers(recipe *recipe, output_kind kind, int field, stoker_dtype dtype,
                                 stoker_error *error) {
  return add_output(recipe, (recipe_output){.kind = kind, .field = field},
                    (stoker_tensor){.ndim = 1, .dtype = dtype}, error);
}

stoker_status recipe_check_size(const canvas *image, const plan_op *last, stoker_error *error) {
  if (last->width != image->width || last->height != image->height ||
      last->channels != image->channels)
    return REFUSE(error,
                  "its size is %d x %d where the first image's is %d x %d, and a batch needs one "
                  "size. Add a transform that sets it, such as Resize((h, w)) or CenterCrop.",
                  last->width, last->height, image->width, image->height);
  return STOKER_OK;
}

static stoker_status size_by_record(const recipe *recipe, recipe_output *output,
                                    const reading *record, bool is_first, stoker_error *error) {
  plan plan;
  TRY(reading_plan(record, output->field, &recipe->views[output->view].transform, 0,
                   recipe->ignore_value, &plan, error));
  const plan_op *last = plan_last(&plan);
  canvas *image = &output->image;
  if (!is_first)
    return recipe_check_size(image, last, error);
  image->width = last->width;
  image->height = last->height;
  image->channels = last->channels;
  return STOKER_OK;
}

/* The first or, if the transform could treat another differently, all of them. Better to fail now
 * than in the middle of an epoch, unless the index is huge or far away. */
static int64_t records_to_plan(const stoker_dataset *dataset, const stoker_transform *transform) {
  if (!dataset->store || transform_fits_all_sizes(transform))
    return 1;
  return dataset->size > MOST_PLANNED || dataset_is_remote(dataset) ? FEW_PLANNED : dataset->size;
}

static stoker_status find_image_size(const recipe *recipe, recipe_output *output,
                                     stoker_error *error) {
  const stoker_dataset *dataset = recipe->dataset;
  int64_t wanted = records_to_plan(dataset, &recipe->views[output->view].transform);
  output->image.width = output->image.height = output->image.channels = 1;
  reading record = {0};
  int64_t planned = 0, corrupt = 0, at_once = MIN(wanted, FEW_PLANNED);
  for (int64_t index = 0; index < dataset->size && planned < wanted; index++) {
    if (index % at_once == 0)
      TRY(patience_load_index(recipe->timeout, dataset, index, at_once, error));
    stoker_status status = reading_find(&record, dataset, index, error);
    if (status == STOKER_ERROR_CORRUPT && recipe->skips) {
      if (++corrupt == dataset->size || skipping_is_too_much(corrupt, dataset->size))
        return skipping_give_up(corrupt, dataset->size, error);
      continue;
    }
    TRY(status);
    TRY(dataset_blame(dataset, &record.row,
                      size_by_record(recipe, output, &record, planned++ == 0, error), error));
  }
  return STOKER_OK;
}

static bool is_dense_array(const recipe *recipe, const recipe_output *output) {
  if (recipe->dataset->store || recipe->views[output->view].transform.step_count)
    return false;
  const stoker_array *array = &recipe->dataset->arrays[output->field];
  int64_t channels = array->channels;
  bool is_interleaved = array->strides[3] == 1 && output->image.layout == STOKER_LAYOUT_NHWC;
  return array->bits == 8 && channels == output->image.channels &&
         (channels == 1 || is_interleaved) && array->strides[2] == channels &&
         array->strides[1] == channels * array->width;
}

static stoker_status add_image(recipe *recipe, int field, int view, stoker_layout layout,
                               stoker_error *error) {
  const value_map *values = &recipe->views[view].values;
  recipe_output output = {OUTPUT_IMAGE, field, .is_mixed = recipe_mixes(recipe), .view = view};
  canvas *image = &output.image;
  image->layout = layout;
  image->map = values->dtype == STOKER_DTYPE_UINT8 ? NULL : values;
  TRY(find_image_size(recipe, &output, error));
  if (is_dense_array(recipe, &output))
    output.kind = OUTPUT_DENSE_IMAGE;
  bool planar = layout == STOKER_LAYOUT_NCHW;
  stoker_tensor shape = {.ndim = 4, .dtype = values->dtype};
  shape.shape[planar ? 1 : 3] = image->channels;
  shape.shape[planar ? 2 : 1] = image->height;
  shape.shape[planar ? 3 : 2] = image->width;
  return add_output(recipe, output, shape, error);
}

/* The two bytes of a 16-bit sample are two interleaved channels. */
static stoker_status add_mask(recipe *recipe, int field, int view, stoker_error *error) {
  stoker_dtype dtype = stoker_dataset_field(recipe->dataset, field)->dtype;
  int32_t most = dtype == STOKER_DTYPE_UINT16 ? UINT16_MAX : UINT8_MAX;
  if (recipe->ignore_value < 0 || recipe->ignore_value > most)
    return REFUSE(error, "ignore_value must be from 0 to %d for these masks, not %d", most,
                  recipe->ignore_value);
  if (transform_has_mixup(&recipe->views[view].transform))
    return REFUSE(error, "MixUp can't blend masks, whose values are classes. Use CutMix alone.");
  recipe_output output = {OUTPUT_MASK, field, .is_mixed = recipe_mixes(recipe), .view = view};
  TRY(find_image_size(recipe, &output, error));
  stoker_tensor shape = {
      .shape = {0, output.image.height, output.image.width}, .ndim = 3, .dtype = dtype};
  return add_output(recipe, output, shape, error);
}

/* `wanted` is the option one_hot. */
static stoker_status add_hot(recipe *recipe, output_kind kind, int field, int32_t wanted,
                             bool is_mixed, stoker_error *error) {
  const stoker_field *view = stoker_dataset_field(recipe->dataset, field);
  int64_t count = wanted > 0 ? wanted : (int64_t)view->class_count;
  if (count == 0)
    return REFUSE(error,
                  "\"%s\" has no list of classes, so their number is not known. Give it to "
                  "one_hot, or to MixUp or CutMix as num_classes, or pack with classes.",
                  view->name);
  if (count < (int64_t)view->class_count)
    return REFUSE(error, "\"%s\" has %zu classes, so one_hot can't be %d", view->name,
                  view->class_count, wanted);
  stoker_tensor shape = {.shape = {0, count}, .ndim = 2, .dtype = STOKER_DTYPE_FLOAT32};
  return add_output(recipe, (recipe_output){kind, field, .is_mixed = is_mixed}, shape, error);
}

static bool has_any_size(const stoker_field *view) {
  return view->type == STOKER_FIELD_TEXT || view->type == STOKER_FIELD_BYTES ||
         (view->type == STOKER_FIELD_ARRAY && view->ndim && view->shape[0] < 0);
}

static stoker_status add_list(recipe *recipe, int field, bool is_mixed, stoker_error *error) {
  const stoker_field *view = stoker_dataset_field(recipe->dataset, field);
  if (is_mixed)
    return REFUSE(error, "MixUp and CutMix can't blend labels that have no fixed size");
  stoker_tensor shape = {.ndim = 1, .dtype = STOKER_DTYPE_UINT8};
  if (view->type == STOKER_FIELD_ARRAY) {
    shape = (stoker_tensor){.ndim = view->ndim, .dtype = view->dtype};
    memcpy(shape.shape, view->shape, sizeof view->shape);
  }
  TRY(add_output(recipe, (recipe_output){.kind = OUTPUT_LIST, .field = field}, shape, error));
  recipe->outputs[recipe->output_count - 1].row_size = sizeof(byte_buffer);
  return STOKER_OK;
}

static stoker_status add_array(recipe *recipe, int field, bool is_mixed, stoker_error *error) {
  const stoker_field *view = stoker_dataset_field(recipe->dataset, field);
  if (has_any_size(view))
    return add_list(recipe, field, is_mixed, error);
  if (is_mixed && view->dtype != STOKER_DTYPE_FLOAT32 && view->dtype != STOKER_DTYPE_FLOAT64)
    return REFUSE(error, "MixUp and CutMix need labels that are classes, float32 or float64");
  stoker_tensor shape = {.ndim = 1 + view->ndim, .dtype = view->dtype};
  memcpy(shape.shape + 1, view->shape, sizeof view->shape);
  return add_output(recipe, (recipe_output){OUTPUT_ARRAY, field, .is_mixed = is_mixed}, shape,
                    error);
}

static stoker_status add_field(recipe *recipe, const char *name,
                               const stoker_loader_options *options, stoker_error *error) {
  if (strcmp(name, "index") == 0)
    return add_numbers(recipe, OUTPUT_INDEX, -1, STOKER_DTYPE_INT64, error);
  if (strcmp(name, "valid") == 0)
    return add_numbers(recipe, OUTPUT_VALID, -1, STOKER_DTYPE_BOOL, error);

  int field;
  TRY(dataset_find_field(recipe->dataset, name, &field, error));
  field_type type = recipe->dataset->schema->fields[field].type;
  if (type == FIELD_IMAGE || type == FIELD_MASK) {
    for (int view = 0; view < recipe->view_count; view++)
      TRY(type == FIELD_MASK ? add_mask(recipe, field, view, error)
                             : add_image(recipe, field, view, options->layout, error));
    return STOKER_OK;
  }
  bool is_label = strcmp(name, "label") == 0, is_mixed = is_label && recipe_mixes(recipe);
  int32_t one_hot = is_label ? options->one_hot : 0;
  if (type == FIELD_CLASSES)
    return add_hot(recipe, OUTPUT_MULTI_HOT, field, one_hot, is_mixed, error);
  if (type != FIELD_CLASS && type != FIELD_INTEGER)
    return add_array(recipe, field, is_mixed, error);
  if (one_hot || is_mixed)
    return add_hot(recipe, OUTPUT_ONE_HOT, field, one_hot, is_mixed, error);
  return add_numbers(recipe, OUTPUT_INTEGER, field, STOKER_DTYPE_INT64, error);
}

stoker_status recipe_init(recipe *recipe, const stoker_dataset *dataset,
                          const stoker_loader_options *options, stoker_error *error) {
  static const char *const usual[] = {"image", "label"};
  memset(recipe, 0, sizeof *recipe);
  recipe->dataset = dataset_retain(dataset);
  recipe->ignore_value = options->ignore_value;
  if ((unsigned)options->on_error > STOKER_ON_ERROR_SKIP)
    return REFUSE(error, "on_error is not one of its constants");
  recipe->reduces = options->scaled_idct != 0;
  recipe->skips = options->on_error == STOKER_ON_ERROR_SKIP;
  recipe->timeout = options->timeout;
  TRY(copy_views(recipe, options, error));
  for (int view = 0; view < recipe->view_count; view++)
    TRY(choose_dtype(&recipe->views[view], options->dtype, error));

  if (options->one_hot < -1)
    return REFUSE(error, "one_hot must be a number of classes, not %d", options->one_hot);
  const char *const *names = options->fields ? options->fields : usual;
  size_t count = options->fields ? options->field_count : COUNT_OF(usual);
  if (count < 1)
    return REFUSE(error, "a batch needs at least one field");
  for (size_t i = 0; i < count; i++)
    TRY(add_field(recipe, names[i], options, error));
  return STOKER_OK;
}

void recipe_free(recipe *recipe) {
  stoker_dataset_close(recipe->dataset);
  free(recipe->views);
}

uint32_t recipe_outputs_of(const recipe *recipe, output_kind kind) {
  uint32_t outputs = 0;
  for (size_t i = 0; i < recipe->output_count; i++)
    outputs |= (uint32_t)(recipe->outputs[i].kind == kind) << i;
  return outputs;
}
