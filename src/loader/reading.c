#include "loader/reading.h"

#include "base/threads.h"
#include "codec/array_rows.h"
#include "format/element.h"

static const schema_field *field_at(const reading *self, int field) {
  return &self->dataset->schema->fields[field];
}

static image_info stored_image(const reading *self, int field) {
  return image_info_load(dataset_column(self->dataset, &self->row, field));
}

stoker_status reading_open(reading *self, stoker_error *error) {
  if (!self->is_open)
    TRY((self->in_one_read ? record_open_whole : record_open)(&self->record, &self->row.place,
                                                              error));
  self->is_open = true;
  return STOKER_OK;
}

stoker_status reading_fail_absent(const reading *self, int field, stoker_error *error) {
  return REFUSE(error, "it has no \"%s\". Leave out that field, or such records.",
                field_at(self, field)->name);
}

/* ---- Images and masks ---- */

bool reading_has_image(const reading *self, int field) {
  return !self->dataset->store || stored_image(self, field).codec != CODEC_NONE;
}

bool reading_has_jpeg(const reading *self, int field) {
  int codec = self->dataset->store ? stored_image(self, field).codec : CODEC_NONE;
  return codec == CODEC_TILES || codec == CODEC_JPEG;
}

static pixel_request request_for(const reading *self, int field) {
  const stoker_field *view = &field_at(self, field)->view;
  const stoker_dataset_options *options = &self->dataset->options;
  if (view->type == STOKER_FIELD_MASK)
    return (pixel_request){.channels = (int)dtype_size(view->dtype), .is_mask = true};
  return (pixel_request){.channels = options->channels ? (int)options->channels : view->channels,
                         .value_min = options->value_min,
                         .value_max = options->value_max};
}

/* The turn that lays a mask over its image, as that is delivered. */
static int mask_orientation(const reading *self, const image_info *mask) {
  const schema *schema = self->dataset->schema;
  const schema_field *image = schema_first(schema, FIELD_IMAGE);
  int field = image ? (int)(image - schema->fields) : -1;
  int turn = image && reading_has_image(self, field) ? stored_image(self, field).orientation : 1;
  bool is_upright = mask->flags & IMAGE_IS_UPRIGHT;
  if (!self->dataset->options.ignore_exif)
    return is_upright ? 1 : turn;
  if (!is_upright)
    return 1;
  /* The two quarter turns undo each other, and every other turn undoes itself. */
  return turn == 6 ? 8 : turn == 8 ? 6 : turn;
}

stoker_status reading_plan(const reading *self, int field, const stoker_transform *transform,
                           uint64_t key, int32_t ignore_value, plan *plan, stoker_error *error) {
  if (!reading_has_image(self, field))
    return reading_fail_absent(self, field, error);
  pixel_request request = request_for(self, field);
  plan_input input = {.orientation = 1,
                      .channels = request.channels,
                      .is_mask = request.is_mask,
                      .mask_fill = {ignore_value & 0xFF, ignore_value >> 8}};
  if (self->dataset->store) {
    image_info image = stored_image(self, field);
    input.width = image.width;
    input.height = image.height;
    if (request.is_mask)
      input.orientation = mask_orientation(self, &image);
    else if (!self->dataset->options.ignore_exif)
      input.orientation = image.orientation;
  } else {
    input.width = self->dataset->arrays[field].width;
    input.height = self->dataset->arrays[field].height;
  }
  return plan_draw(plan, transform, &input, key, error);
}

static stoker_status next_array_row(void *rows, uint8_t *row, size_t plane_stride,
                                    stoker_error *error) {
  (void)error;
  array_rows_next(rows, row, plane_stride);
  return STOKER_OK;
}

static stoker_status start_rows(reading *self, int field, const plan *plan, array_rows *rows,
                                row_source *source, stoker_error *error) {
  pixel_request request = request_for(self, field);
  request.reduction = plan->reduction;
  rect crop = view_source(&plan->ops[0].view);
  if (!self->dataset->store) {
    *source = (row_source){.next = next_array_row, .context = rows};
    array_rows_start(rows, &self->dataset->arrays[field], (int64_t)self->row.record, crop, &request,
                     &source->planes);
    source->dense = array_rows_dense(rows);
    return STOKER_OK;
  }
  if (!self->decoder && !(self->decoder = image_decoder_create()))
    return FAIL_MEMORY(error);
  TRY(reading_open(self, error));
  image_info image = stored_image(self, field);
  self->tiled_images += image.codec == CODEC_TILES;
  *source = (row_source){.next = next_decoded_row, .context = self->decoder};
  image_decoder_ask(self->decoder, &request);
  return image_decoder_start(self->decoder, &self->record, field, &image, crop, &source->planes,
                             error);
}

/* Stands before another source, and counts the time in it as decoding. */
typedef struct {
  row_source source;
  int64_t nanoseconds;
} timed_source;

static stoker_status next_timed_row(void *context, uint8_t *row, size_t plane_stride,
                                    stoker_error *error) {
  timed_source *timed = context;
  int64_t started = clock_now();
  stoker_status status = timed->source.next(timed->source.context, row, plane_stride, error);
  timed->nanoseconds += clock_now() - started;
  return status;
}

stoker_status reading_run(reading *self, int field, const plan *plan, const canvas *out,
                          stoker_error *error) {
  bool is_timed = self->dataset->store && self->images++ % TIMED_ONE_IN == 0;
  int64_t started = is_timed ? clock_now() : 0, read_before = self->record.nanoseconds;
  array_rows rows;
  timed_source timed;
  TRY(start_rows(self, field, plan, &rows, &timed.source, error));
  if (!is_timed)
    return plan_run(&self->runner, plan, &timed.source, out, error);

  timed.nanoseconds = clock_now() - started;
  row_source source = {next_timed_row, &timed, timed.source.planes, NULL};
  TRY(plan_run(&self->runner, plan, &source, out, error));
  self->timed.decode += timed.nanoseconds - (self->record.nanoseconds - read_before);
  self->timed.augment += clock_now() - started - timed.nanoseconds;
  return STOKER_OK;
}

/* ---- Other values ---- */

stoker_status reading_value(reading *self, int field, byte_span *value, stoker_error *error) {
  const stoker_field *view = &field_at(self, field)->view;
  if (!self->dataset->store) {
    *value = (byte_span){dataset_column(self->dataset, &self->row, field), array_fixed_size(view)};
    return STOKER_OK;
  }
  *value = (byte_span){0};
  section data;
  TRY(reading_open(self, error));
  if (!record_find_section(&self->record, "DATA", field, &data))
    return STOKER_OK;
  TRY(buffer_reserve(&self->value, 1, error)); /* so that an empty value has data */
  TRY(section_read_value(&data, &self->value, error));
  size_t size = self->value.size;
  *value = (byte_span){self->value.data, size};

  int64_t shape[COUNT_OF(view->shape)];
  bool has_classes = view->type == STOKER_FIELD_CLASSES;
  if ((has_classes && size % sizeof(uint32_t)) ||
      (view->type == STOKER_FIELD_ARRAY && !array_shape_of(view, size, shape)))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its \"%s\" can't have %zu bytes", view->name, size);
  if (!has_classes)
    return STOKER_OK;
  return store_map_classes(self->dataset->store, &self->row, field, (uint32_t *)self->value.data,
                           size / sizeof(uint32_t), error);
}

void reading_free(reading *self) {
  record_reader_free(&self->record);
  image_decoder_destroy(self->decoder);
  plan_runner_free(&self->runner);
  buffer_free(&self->value);
}
