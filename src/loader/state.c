#include "loader/state.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  char text[17];
} hex;

static hex hex_of(uint64_t value) {
  hex digits;
  snprintf(digits.text, sizeof digits.text, "%016" PRIx64, value);
  return digits;
}

static const char *shuffle_name(const sample_order *order) {
  return order->weights ? "weights" : order->shuffle ? "records" : "none";
}

void state_write(char text[STATE_SIZE], const sample_order *order, uint64_t fingerprint,
                 order_place place) {
  hex dataset = hex_of(fingerprint);
  /* Jansson reads signed integers, so a seed from 2^63 on is written as a negative number. */
  snprintf(text, STATE_SIZE,
           "{\"version\":%d,\"dataset\":\"%s\",\"shuffle\":\"%s\",\"seed\":%" PRId64
           ",\"epoch\":%" PRId64 ",\"position\":%" PRId64 "}",
           ORDER_VERSION, dataset.text, shuffle_name(order), (int64_t)order->seed, place.epoch,
           place.position);
}

static stoker_status read_members(json_t *state, const sample_order *order, uint64_t fingerprint,
                                  uint64_t *seed, order_place *place, stoker_error *error) {
  json_int_t version = json_integer_value(json_object_get(state, "version"));
  if (version > ORDER_VERSION)
    return FAIL(error, STOKER_ERROR_UNSUPPORTED,
                "the loader state has version %lld, and this Stoker reads up to %d. Upgrade it.",
                version, ORDER_VERSION);

  const char *dataset, *shuffle;
  json_int_t stored_seed, epoch, position;
  json_error_t problem;
  if (json_unpack_ex(state, &problem, 0, "{sI ss ss sI sI sI}", "version", &version, "dataset",
                     &dataset, "shuffle", &shuffle, "seed", &stored_seed, "epoch", &epoch,
                     "position", &position) != 0)
    return REFUSE(error, "this is not a state that a loader saved: %s", problem.text);
  hex expected = hex_of(fingerprint);
  if (strcmp(dataset, expected.text) != 0)
    return REFUSE(error,
                  "the loader state is of a different data set, subset or weights. Use the same "
                  "records, or start an epoch with set_epoch.");
  if (strcmp(shuffle, shuffle_name(order)) != 0)
    return REFUSE(error, "the loader state was saved with another shuffle setting. Use the same "
                         "one, or start an epoch with set_epoch.");
  if (version < 1 || epoch < 0 || epoch > MAX_EPOCH || position < 0 || position > order->size)
    return REFUSE(error, "the loader state's version, epoch or position is out of range");
  *seed = (uint64_t)stored_seed;
  *place = (order_place){epoch, position};
  return STOKER_OK;
}

stoker_status state_read(const char *text, const sample_order *order, uint64_t fingerprint,
                         uint64_t *seed, order_place *place, stoker_error *error) {
  json_error_t problem;
  json_t *state = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
  if (!state)
    return REFUSE(error, "the loader state is not JSON: %s", problem.text);
  stoker_status status = read_members(state, order, fingerprint, seed, place, error);
  json_decref(state);
  return status;
}
