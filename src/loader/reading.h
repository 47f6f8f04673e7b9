/* Reads the fields of one record after another, from a store or from arrays. It keeps its memory
 * between records, and each thread needs its own. All zeros is an unused one. Messages give the
 * cause alone, for dataset_blame. */
#ifndef STOKER_LOADER_READING_H
#define STOKER_LOADER_READING_H

#include "augment/runner.h"
#include "codec/decoder.h"
#include "loader/dataset.h"

/* Decoding and augmenting take turns row by row, which is too often to read the clock. So only some
 * images are timed, and give the ratio. Neither includes reading. */
enum { TIMED_ONE_IN = 16 };

typedef struct {
  int64_t decode, augment;
} timed_nanoseconds;

typedef struct {
  const stoker_dataset *dataset;
  store_row row;
  bool is_open;
  bool in_one_read; /* for records that are far away, or will be decoded more than once */

  record_reader record;
  image_decoder *decoder;
  plan_runner runner;
  byte_buffer value;

  uint32_t images;
  int64_t tiled_images;
  timed_nanoseconds timed;
} reading;

/* Of `self->row` it sets only the record, and the caller sets the rest. */
static inline void reading_turn_to(reading *self, const stoker_dataset *dataset, int64_t index) {
  self->dataset = dataset;
  self->is_open = false;
  self->row.record = dataset_record(dataset, index);
}

/* Turns to a record, reading only the index. Its message names its place. */
static inline stoker_status reading_find(reading *self, const stoker_dataset *dataset,
                                         int64_t index, stoker_error *error) {
  reading_turn_to(self, dataset, index);
  return dataset_find(dataset, index, &self->row, error);
}

/* Opens the stored record in `self->record`, unless it is open. */
stoker_status reading_open(reading *self, stoker_error *error);

/* Whether the record has an image or a mask in that field. */
bool reading_has_image(const reading *self, int field);

/* Whether that is a JPEG, in tiles or kept, so that its plan may be reduced. */
bool reading_has_jpeg(const reading *self, int field);

/* Draws the plan for an image or a mask, reading nothing. */
stoker_status reading_plan(const reading *self, int field, const stoker_transform *transform,
                           uint64_t key, int32_t ignore_value, plan *plan, stoker_error *error);

stoker_status reading_run(reading *self, int field, const plan *plan, const canvas *out,
                          stoker_error *error);

/* Gives the bytes of a field that is none of image, mask, class or integer, valid until the next
 * call, or NULL data if the record has no value. Classes have the manifest's numbers, and an array
 * has a size that its shape allows. */
stoker_status reading_value(reading *self, int field, byte_span *value, stoker_error *error);

/* For a record that has no value where one is needed. */
stoker_status reading_fail_absent(const reading *self, int field, stoker_error *error);

void reading_free(reading *self);

#endif
