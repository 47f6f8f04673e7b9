#include "loader/filling.h"

#include <inttypes.h>

#include "augment/mix.h"
#include "base/random.h"
#include "base/threads.h"
#include "loader/value_list.h"

/* A mask has its image's key, and so its geometry. The first view draws as if it were alone. */
static uint64_t view_key(uint64_t sample_key, int view) {
  return view ? random_key(~sample_key, view) : sample_key;
}

static bool is_on_gpu(const recipe_output *output, const sample_tools *tools) {
  return tools->gpu.feed && output->kind == OUTPUT_IMAGE;
}

static stoker_status write_image(const recipe *recipe, const recipe_output *output,
                                 sample_tools *tools, uint64_t key, uint8_t *to, int32_t row,
                                 stoker_error *error) {
  plan plan;
  TRY(reading_plan(&tools->reading, output->field, &recipe->views[output->view].transform,
                   view_key(key, output->view), recipe->ignore_value, &plan, error));
  if (recipe->reduces && reading_has_jpeg(&tools->reading, output->field))
    plan_reduce(&plan);
  canvas out = output->image;
  out.data = to;
  TRY(recipe_check_size(&out, plan_last(&plan), error));
  if (is_on_gpu(output, tools))
    return gpu_writer_add(&tools->gpu, &tools->reading, output->field, &plan, &out, row, error);
  return reading_run(&tools->reading, output->field, &plan, &out, error);
}

static void write_dense_image(const recipe_output *output, const uint8_t *from, uint8_t *to) {
  const canvas *image = &output->image;
  size_t count = (size_t)canvas_pixels(image) * image->channels;
  if (image->map)
    dsp_best()->convert(to, from, count, image->map, 0, image->channels);
  else
    memcpy(to, from, count);
}

/* A record with no class is all zeros. */
static stoker_status write_one_hot(const recipe_output *output, int64_t label, float *to,
                                   stoker_error *error) {
  int64_t count = (int64_t)(output->row_size / sizeof *to);
  if (label < -1 || label >= count)
    return REFUSE(error, "its label is %" PRId64 ", which one_hot=%" PRId64 " can't hold", label,
                  count);
  memset(to, 0, output->row_size);
  if (label >= 0)
    to[label] = 1;
  return STOKER_OK;
}

static stoker_status write_multi_hot(const recipe_output *output, reading *record, float *to,
                                     stoker_error *error) {
  byte_span places;
  TRY(reading_value(record, output->field, &places, error));
  memset(to, 0, output->row_size);
  for (size_t at = 0; at < places.size; at += sizeof(uint32_t))
    to[load_u32(places.data + at)] = 1;
  return STOKER_OK;
}

static stoker_status write_array(const recipe_output *output, reading *record, uint8_t *to,
                                 stoker_error *error) {
  byte_span value;
  TRY(reading_value(record, output->field, &value, error));
  if (!value.data)
    return reading_fail_absent(record, output->field, error);
  memcpy(to, value.data, output->row_size);
  return STOKER_OK;
}

static stoker_status write_listed(const recipe_output *output, reading *record, byte_buffer *to,
                                  stoker_error *error) {
  byte_span value;
  TRY(reading_value(record, output->field, &value, error));
  return value_list_set(to, value, error);
}

static stoker_status write_output(const recipe *recipe, const recipe_output *output,
                                  sample_tools *tools, sample sample, uint8_t *to, int32_t row,
                                  stoker_error *error) {
  reading *record = &tools->reading;
  switch (output->kind) {
  case OUTPUT_IMAGE:
  case OUTPUT_MASK:
    return write_image(recipe, output, tools, sample.key, to, row, error);
  case OUTPUT_DENSE_IMAGE:
    write_dense_image(output, dataset_column(recipe->dataset, &record->row, output->field), to);
    break;
  case OUTPUT_INTEGER:
    store_u64(to, dataset_integer(recipe->dataset, &record->row, output->field));
    break;
  case OUTPUT_ONE_HOT:
    return write_one_hot(output, dataset_integer(recipe->dataset, &record->row, output->field),
                         (float *)to, error);
  case OUTPUT_MULTI_HOT:
    return write_multi_hot(output, record, (float *)to, error);
  case OUTPUT_ARRAY:
    return write_array(output, record, to, error);
  case OUTPUT_LIST:
    return write_listed(output, record, (byte_buffer *)to, error);
  case OUTPUT_INDEX:
    store_u64(to, sample.index);
    break;
  case OUTPUT_VALID:
    *to = sample.valid;
    break;
  }
  return STOKER_OK;
}

static void note_record(sample_tools *tools, int64_t index) {
  atomic_store_explicit(&tools->at_record, index + 1, memory_order_relaxed);
}

int64_t sample_tools_record(const sample_tools *tools) {
  return atomic_load_explicit(&tools->at_record, memory_order_relaxed) - 1;
}

static stoker_status find_record(const recipe *recipe, sample_tools *tools, const sample *sample,
                                 bool asks_supplier, stoker_error *error) {
  reading *record = &tools->reading;
  note_record(tools, sample->index);
  reading_turn_to(record, recipe->dataset, sample->index);
  record->in_one_read = false;
  if (asks_supplier && tools->supply(tools->supplier, sample, &record->row))
    return STOKER_OK;
  record->in_one_read = recipe->view_count > 1 || dataset_is_remote(recipe->dataset);
  return dataset_find(recipe->dataset, sample->index, &record->row, error);
}

static stoker_status write_sample(const recipe *recipe, sample_tools *tools, sample sample,
                                  bool asks_supplier, stoker_batch *batch, int32_t row,
                                  stoker_error *error) {
  TRY(find_record(recipe, tools, &sample, asks_supplier, error));
  for (size_t i = 0; i < recipe->output_count; i++) {
    const recipe_output *output = &recipe->outputs[i];
    uint8_t *to = batch_data(batch, i) + row * output->row_size;
    stoker_status status = write_output(recipe, output, tools, sample, to, row, error);
    if (status != STOKER_OK)
      return dataset_blame(recipe->dataset, &tools->reading.row, status, error);
  }
  return STOKER_OK;
}

stoker_status fill_sample(const recipe *recipe, sample_tools *tools, sample sample,
                          stoker_batch *batch, int32_t row, stoker_error *error) {
  return write_sample(recipe, tools, sample, false, batch, row, error);
}

/* A small image costs less to write than to wait for, so memory is asked for it some rows ahead. */
static void prefetch_arrays(const recipe *recipe, sample sample) {
  enum { CACHE_LINE = 64, MOST_BYTES = 4096 };
  const stoker_dataset *dataset = recipe->dataset;
  store_row row;
  row.record = dataset_record(dataset, sample.index);
  for (size_t i = 0; i < recipe->output_count; i++) {
    int field = recipe->outputs[i].field;
    if (field < 0)
      continue;
    const uint8_t *value = dataset_column(dataset, &row, field);
    int64_t size = MIN(dataset->arrays[field].strides[0], MOST_BYTES);
    for (int64_t at = 0; at < size; at += CACHE_LINE)
      __builtin_prefetch(value + at);
  }
  /* GCC takes a function that only prefetches to have no effect, and drops its calls. */
  __asm__ volatile("");
}

stoker_status fill_rows(const recipe *recipe, sample_tools *tools, const sample_order *order,
                        order_place place, stoker_batch *batch, int32_t *row, int32_t end,
                        stoker_error *error) {
  enum { AHEAD = 8 };
  sample coming[AHEAD] = {0};
  atomic_bool *suspects = recipe->skips ? batch_damage_of(batch)->suspects : NULL;
  tools->gpu.suspects = suspects;
  for (int32_t drawn = *row; *row < end;) {
    for (; drawn < end && drawn - *row < AHEAD; drawn++) {
      coming[drawn % AHEAD] = order_sample(order, place, drawn);
      if (!recipe->dataset->store)
        prefetch_arrays(recipe, coming[drawn % AHEAD]);
    }
    int32_t next = (*row)++;
    stoker_status status = write_sample(recipe, tools, coming[next % AHEAD], tools->supply != NULL,
                                        batch, next, error);
    if (status == STOKER_ERROR_CORRUPT && suspects)
      atomic_store(&suspects[next], true);
    else
      TRY(status);
  }
  return STOKER_OK;
}

/* ---- Mixing ---- */

static void blend_row(uint8_t *row, const uint8_t *other, size_t size, stoker_dtype dtype,
                      float weight) {
  if (dtype == STOKER_DTYPE_FLOAT64)
    for (size_t i = 0; i < size / sizeof(double); i++)
      ((double *)row)[i] =
          ((double *)row)[i] * weight + ((const double *)other)[i] * (1.0 - weight);
  else
    for (size_t i = 0; i < size / sizeof(float); i++)
      ((float *)row)[i] = ((float *)row)[i] * weight + ((const float *)other)[i] * (1 - weight);
}

static stoker_status mix_labels(uint8_t *labels, size_t row_size, stoker_dtype dtype, int32_t rows,
                                float weight, byte_buffer *last_row, stoker_error *error) {
  last_row->size = 0;
  TRY(buffer_append(last_row, labels + (rows - 1) * row_size, row_size, error));
  for (int32_t row = rows - 1; row >= 0; row--)
    blend_row(labels + row * row_size, row ? labels + (row - 1) * row_size : last_row->data,
              row_size, dtype, weight);
  return STOKER_OK;
}

stoker_status mix_batch(const recipe *recipe, sample_tools *tools, uint64_t key,
                        stoker_batch *batch, int32_t rows, stoker_error *error) {
  float weight = 1;
  for (size_t i = 0; i < recipe->output_count; i++) {
    canvas first = recipe->outputs[i].image;
    if (!recipe->outputs[i].is_mixed || !first.channels)
      continue;
    first.data = batch_data(batch, i);
    mix_plan mix = mix_draw(&recipe->views[0].transform, key, first.width, first.height);
    TRY(is_on_gpu(&recipe->outputs[i], tools)
            ? gpu_writer_mix(&tools->gpu, &mix, &first, rows, error)
            : mix_run(&mix, &first, rows, &tools->scratch, error));
    weight = mix.weight;
  }
  for (size_t i = 0; i < recipe->output_count; i++)
    if (recipe->outputs[i].is_mixed && !recipe->outputs[i].image.channels)
      TRY(mix_labels(batch_data(batch, i), recipe->outputs[i].row_size, recipe->shapes[i].dtype,
                     rows, weight, &tools->scratch, error));
  return STOKER_OK;
}

void announce_sample(const recipe *recipe, sample_tools *tools, sample sample) {
  note_record(tools, sample.index);
  store_row row;
  /* A failure here comes again, and is reported, when the sample is written. */
  if (recipe->dataset->store &&
      dataset_find(recipe->dataset, sample.index, &row, NULL) == STOKER_OK)
    store_will_need(recipe->dataset->store, &row);
}

void sample_tools_start(sample_tools *tools) {
  tools->reading.record.bytes_read = 0;
  tools->reading.record.nanoseconds = 0;
  tools->reading.timed = (timed_nanoseconds){0};
  tools->reading.tiled_images = 0;
  tools->gpu.parts_sent = 0;
  tools->gpu.nanoseconds_waited = tools->gpu.images_decoded = 0;
  tools->started = clock_now();
  tools->started_on_processor = clock_on_processor();
}

work_totals sample_tools_totals(sample_tools *tools) {
  note_record(tools, -1);
  work_totals totals = {.bytes_read = tools->reading.record.bytes_read,
                        .gpu_images = tools->gpu.images_decoded,
                        .tiled_images = tools->reading.tiled_images,
                        .reading = tools->reading.record.nanoseconds,
                        .uploading = tools->gpu.nanoseconds_waited,
                        .on_processor = clock_on_processor() - tools->started_on_processor,
                        .timed = tools->reading.timed};
  totals.computing = clock_now() - tools->started - totals.reading - totals.uploading;
  return totals;
}

void sample_tools_free(sample_tools *tools) {
  gpu_writer_free(&tools->gpu);
  reading_free(&tools->reading);
  buffer_free(&tools->scratch);
}
