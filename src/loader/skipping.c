#include "loader/skipping.h"

#include <inttypes.h>

#include "base/random.h"

enum {
  /* An epoch may have one corrupt sample in this many, or else this few. */
  TOLERATED_ONE_IN = 10,
  ALWAYS_TOLERATED = 8,
  /* Enough that a data set with any tolerated share of damage never runs out. */
  MOST_SUBSTITUTES = 200
};

/* Keeps these draws apart from the transforms', which have the sample's key too. */
#define FOR_SUBSTITUTES UINT64_C(0x5355425354495455)

bool skipping_is_too_much(int64_t corrupt, int64_t samples) {
  return corrupt > MAX(samples / TOLERATED_ONE_IN, ALWAYS_TOLERATED);
}

stoker_status skipping_give_up(int64_t corrupt, int64_t samples, stoker_error *error) {
  error_prepend(error,
                "too many records are corrupt to skip them: at least %" PRId64 " in %" PRId64
                " samples. Run `stoker verify` to see the damage. One is ",
                corrupt, samples);
  return STOKER_ERROR_CORRUPT;
}

/* It depends on the sample's key alone, which is the same on any thread and rank. */
static sample draw_substitute(const recipe *recipe, const sample_order *order, sample corrupt,
                              int attempt) {
  uint64_t key = random_key(corrupt.key ^ FOR_SUBSTITUTES, attempt);
  int64_t index = order->weights
                      ? record_weights_draw(order->weights, key)
                      : (int64_t)random_below(&(random_stream){key}, recipe->dataset->size);
  return (sample){.index = index, .key = corrupt.key, .valid = false};
}

/* A sample goes to the GPU only once the CPU has found all of it sound. */
static stoker_status write_if_sound(const recipe *recipe, sample_tools *tools, sample sample,
                                    stoker_batch *batch, int32_t row, stoker_error *error) {
  tools->gpu.only_checks = true;
  stoker_status status = fill_sample(recipe, tools, sample, batch, row, error);
  tools->gpu.only_checks = false;
  if (status != STOKER_OK || !tools->gpu.feed)
    return status;
  return fill_sample(recipe, tools, sample, batch, row, error);
}

static stoker_status replace_row(const recipe *recipe, sample_tools *tools,
                                 const sample_order *order, sample suspect, stoker_batch *batch,
                                 int32_t row, stoker_error *error) {
  stoker_status status = write_if_sound(recipe, tools, suspect, batch, row, error);
  if (status != STOKER_ERROR_CORRUPT)
    return status;
  stoker_error cause = *error;
  for (int attempt = 0; attempt < MOST_SUBSTITUTES && status == STOKER_ERROR_CORRUPT; attempt++)
    status = write_if_sound(recipe, tools, draw_substitute(recipe, order, suspect, attempt), batch,
                            row, error);
  if (status == STOKER_ERROR_CORRUPT) {
    *error = cause;
    return skipping_give_up(1 + MOST_SUBSTITUTES, 1 + MOST_SUBSTITUTES, error);
  }
  TRY(status);
  batch_damage *damage = batch_damage_of(batch);
  damage->substitutes++;
  return buffer_append(&damage->causes, cause.message, strlen(cause.message) + 1, error);
}

stoker_status replace_suspects(const recipe *recipe, sample_tools *tools, const sample_order *order,
                               order_place place, stoker_batch *batch, stoker_error *error) {
  const atomic_bool *suspects = batch_damage_of(batch)->suspects;
  int32_t rows = order_rows(order, place.position);
  tools->gpu.suspects = NULL;
  stoker_status status = STOKER_OK;
  for (int32_t row = 0; row < rows && status == STOKER_OK; row++)
    if (atomic_load(&suspects[row]))
      status =
          replace_row(recipe, tools, order, order_sample(order, place, row), batch, row, error);
  stoker_status sent = gpu_writer_flush(&tools->gpu, status == STOKER_OK ? error : NULL);
  return status == STOKER_OK ? sent : status;
}

stoker_status skipping_admit(skip_counts *counts, const sample_order *order, order_place place,
                             stoker_batch *batch, warning_queue *warnings, stoker_error *error) {
  /* Batches may be asked for again and again within one epoch. */
  int64_t share = divide_up(order->size, order->world_size);
  if (place.epoch != counts->epoch || counts->samples >= share)
    *counts = (skip_counts){.total = counts->total, .epoch = place.epoch};

  const batch_damage *damage = batch_damage_of(batch);
  const char *cause = (const char *)damage->causes.data;
  int64_t substitutes = counts->substitutes + damage->substitutes;
  if (damage->substitutes && skipping_is_too_much(substitutes, share)) {
    error_write(error, "%s", cause);
    return skipping_give_up(substitutes, share, error);
  }
  counts->samples += order_rows(order, place.position);
  counts->substitutes = substitutes;
  counts->total += damage->substitutes;
  for (int32_t i = 0; i < damage->substitutes; i++, cause += strlen(cause) + 1)
    warnings_post(warnings, "a corrupt record was skipped: %s", cause);
  return STOKER_OK;
}
