#include "loader/recipe.h"

#include <stdio.h>

#include "loader/batch_pool.h"

static stoker_status choose_dtype(recipe *recipe, stoker_dtype *dtype, stoker_error *error) {
  const stoker_transform *transform = &recipe->transform;
  if (*dtype == STOKER_DTYPE_AUTO)
    *dtype = transform->scaled ? STOKER_DTYPE_FLOAT32 : STOKER_DTYPE_UINT8;
  if ((unsigned)*dtype > STOKER_DTYPE_BFLOAT16)
    return REFUSE(error, "dtype must be uint8, float32, float16 or bfloat16");
  if (*dtype == STOKER_DTYPE_UINT8 && transform->scaled)
    return REFUSE(error,
                  "uint8 can't hold what ToTensor or Normalize gives. Choose a float dtype.");
  if (*dtype != STOKER_DTYPE_UINT8)
    value_map_build(&recipe->values, *dtype, transform->scaled, transform->normalizations,
                    transform->normalization_count);
  return STOKER_OK;
}

/* Plans the first record or, if the transform could treat another differently, all of them. Better
 * to fail now than in the middle of an epoch. */
static stoker_status find_image_size(const recipe *recipe, int field, canvas *image,
                                     stoker_error *error) {
  const stoker_dataset *dataset = recipe->dataset;
  bool one_will_do = transform_fits_all_sizes(&recipe->transform);
  image->width = image->height = 1;
  for (int64_t index = 0; index < (one_will_do ? MIN(dataset->size, 1) : dataset->size); index++) {
    store_row row;
    plan plan;
    TRY(dataset_find(dataset, index, &row, error));
    TRY(dataset_plan(dataset, &row, field, &recipe->transform, 0, &plan, error));
    const plan_op *last = plan_last(&plan);
    if (index > 0 && (last->width != image->width || last->height != image->height)) {
      error_write(error,
                  "its size is %d x %d where the first image's is %d x %d, and a batch needs one "
                  "size. Add a transform that sets it, such as Resize((h, w)) or CenterCrop.",
                  last->width, last->height, image->width, image->height);
      return store_blame(dataset->store, row.record, STOKER_ERROR_ARGUMENT, error);
    }
    image->width = last->width;
    image->height = last->height;
  }
  return STOKER_OK;
}

static stoker_status refuse_field(const recipe *recipe, const char *name, stoker_error *error) {
  const schema *schema = store_schema(recipe->dataset->store);
  char known[512] = "";
  for (size_t i = 0; i < schema->field_count; i++)
    snprintf(known + strlen(known), sizeof known - strlen(known), "%s, ", schema->fields[i].name);
  return REFUSE(error, "%s has no field \"%s\". Choose from: %sindex, valid.",
                store_path(recipe->dataset->store), name, known);
}

static stoker_status add_image(recipe *recipe, recipe_output *output, stoker_tensor *shape,
                               stoker_dtype dtype, stoker_layout layout, stoker_error *error) {
  canvas *image = &output->image;
  output->kind = OUTPUT_IMAGE;
  image->layout = layout;
  image->map = dtype == STOKER_DTYPE_UINT8 ? NULL : &recipe->values;
  TRY(find_image_size(recipe, output->field, image, error));
  bool planar = layout == STOKER_LAYOUT_NCHW;
  shape->dtype = dtype;
  shape->ndim = 4;
  shape->shape[planar ? 1 : 3] = CHANNELS;
  shape->shape[planar ? 2 : 1] = image->height;
  shape->shape[planar ? 3 : 2] = image->width;
  return STOKER_OK;
}

static stoker_status add_output(recipe *recipe, const char *name, stoker_dtype dtype,
                                const stoker_loader_options *options, stoker_error *error) {
  const schema *schema = store_schema(recipe->dataset->store);
  recipe_output *output = &recipe->outputs[recipe->output_count];
  stoker_tensor *shape = &recipe->shapes[recipe->output_count++];
  *shape = (stoker_tensor){.ndim = 1, .dtype = STOKER_DTYPE_INT64};
  if (strcmp(name, "index") == 0) {
    output->kind = OUTPUT_INDEX;
    return STOKER_OK;
  }
  if (strcmp(name, "valid") == 0) {
    output->kind = OUTPUT_VALID;
    shape->dtype = STOKER_DTYPE_BOOL;
    return STOKER_OK;
  }
  output->field = schema_find(schema, name);
  if (output->field < 0)
    return refuse_field(recipe, name, error);
  field_type type = schema->fields[output->field].type;
  if (type == FIELD_IMAGE)
    return add_image(recipe, output, shape, dtype, options->layout, error);
  if (type != FIELD_CLASS && type != FIELD_INTEGER)
    return FAIL(error, STOKER_ERROR_UNSUPPORTED,
                "%s: this version can't load field \"%s\". Upgrade Stoker, or leave it out.",
                store_path(recipe->dataset->store), name);
  output->kind = OUTPUT_COLUMN;
  return STOKER_OK;
}

stoker_status recipe_init(recipe *recipe, const stoker_dataset *dataset,
                          const stoker_loader_options *options, stoker_error *error) {
  static const char *const usual[] = {"image", "label"};
  memset(recipe, 0, sizeof *recipe);
  recipe->dataset = dataset_retain(dataset);
  if (options->transform)
    recipe->transform = *options->transform;
  stoker_dtype dtype = options->dtype;
  TRY(choose_dtype(recipe, &dtype, error));

  const char *const *names = options->fields ? options->fields : usual;
  size_t count = options->fields ? options->field_count : COUNT_OF(usual);
  if (count < 1 || count > MAX_BATCH_FIELDS)
    return REFUSE(error, "a batch has from 1 to %d fields, not %zu", MAX_BATCH_FIELDS, count);
  for (size_t i = 0; i < count; i++)
    TRY(add_output(recipe, names[i], dtype, options, error));
  return STOKER_OK;
}

void recipe_free(recipe *recipe) {
  stoker_dataset_close(recipe->dataset);
}

uint32_t recipe_images(const recipe *recipe) {
  uint32_t images = 0;
  for (size_t i = 0; i < recipe->output_count; i++)
    images |= (uint32_t)(recipe->outputs[i].kind == OUTPUT_IMAGE) << i;
  return images;
}

static stoker_status write_image(const recipe *recipe, const recipe_output *output,
                                 sample_tools *tools, const store_row *stored, uint64_t key,
                                 uint8_t *data, int32_t row, stoker_error *error) {
  plan plan;
  TRY(dataset_plan(recipe->dataset, stored, output->field, &recipe->transform, key, &plan, error));
  canvas out = output->image;
  out.data = data + row * canvas_size(&out);
  /* find_image_size saw to this, unless the shard was rewritten in place since. */
  if (plan_last(&plan)->width != out.width || plan_last(&plan)->height != out.height)
    return store_blame(recipe->dataset->store, stored->record,
                       FAIL(error, STOKER_ERROR_CORRUPT, "its size has changed"), error);
  if (tools->gpu.feed)
    return gpu_writer_add(&tools->gpu, stored, output->field, &plan, &tools->reader, &tools->runner,
                          &out, row, error);
  return dataset_run(recipe->dataset, stored, output->field, &plan, &tools->reader, &tools->runner,
                     &out, error);
}

stoker_status recipe_write_sample(const recipe *recipe, sample_tools *tools, sample sample,
                                  stoker_batch *batch, int32_t row, stoker_error *error) {
  store_row stored;
  TRY(dataset_find(recipe->dataset, sample.index, &stored, error));
  for (size_t i = 0; i < recipe->output_count; i++) {
    const recipe_output *output = &recipe->outputs[i];
    uint8_t *data = batch_data(batch, i);
    switch (output->kind) {
    case OUTPUT_IMAGE:
      TRY(write_image(recipe, output, tools, &stored, sample.key, data, row, error));
      break;
    case OUTPUT_COLUMN:
      ((uint64_t *)data)[row] = load_u64(dataset_column(recipe->dataset, &stored, output->field));
      break;
    case OUTPUT_INDEX:
      ((int64_t *)data)[row] = sample.index;
      break;
    case OUTPUT_VALID:
      data[row] = sample.valid;
      break;
    }
  }
  return STOKER_OK;
}

void recipe_announce_sample(const recipe *recipe, sample sample) {
  store_row stored;
  /* A failure here comes again, and is reported, when the sample is written. */
  if (dataset_find(recipe->dataset, sample.index, &stored, NULL) == STOKER_OK)
    store_will_need(recipe->dataset->store, &stored);
}

void sample_tools_free(sample_tools *tools) {
  record_reader_free(&tools->reader);
  plan_runner_free(&tools->runner);
  gpu_writer_free(&tools->gpu);
}
