#include "loader/state.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "format/json.h"

typedef struct {
  char text[17];
} hex;

static hex hex_of(uint64_t value) {
  hex digits;
  snprintf(digits.text, sizeof digits.text, "%016" PRIx64, value);
  return digits;
}

static const char *shuffle_name(const sample_order *order) {
  if (order->weights)
    return "weights";
  return order->in_blocks ? "blocks" : order->shuffle ? "records" : "none";
}

static char *write_rounds(char *at, const char *end, const block_plan *plan, int64_t position) {
  block_round rounds[MAX_ROUNDS];
  int count = blocks_save(plan, position, rounds);
  at += snprintf(at, end - at, ",\"block\":%" PRId64 ",\"rounds\":[", plan->block);
  for (int i = 0; i < count; i++)
    at += snprintf(at, end - at, "%s[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "]",
                   i ? "," : "", rounds[i].start, rounds[i].cut, rounds[i].end, rounds[i].ranks);
  return at + snprintf(at, end - at, "]");
}

void state_write(char text[STATE_SIZE], const sample_order *order, uint64_t fingerprint,
                 order_place place) {
  hex dataset = hex_of(fingerprint);
  /* Jansson reads signed integers, so a seed from 2^63 on is written as a negative number. */
  char *at = text, *end = text + STATE_SIZE;
  at += snprintf(at, end - at,
                 "{\"version\":%d,\"dataset\":\"%s\",\"shuffle\":\"%s\",\"seed\":%" PRId64
                 ",\"epoch\":%" PRId64 ",\"position\":%" PRId64,
                 ORDER_VERSION, dataset.text, shuffle_name(order), (int64_t)order->seed,
                 place.epoch, place.position);
  if (order->in_blocks)
    at = write_rounds(at, end, order_blocks(order, place.epoch), place.position);
  snprintf(at, end - at, "}");
}

static bool read_rounds(json_t *state, int64_t position, block_plan *plan) {
  json_t *list = json_object_get(state, "rounds");
  size_t count = json_array_size(list);
  if (!json_is_array(list) || count > MAX_ROUNDS)
    return false;
  block_round rounds[MAX_ROUNDS];
  for (size_t i = 0; i < count; i++) {
    json_int_t start, cut, end, ranks;
    if (json_unpack(json_array_get(list, i), "[IIII!]", &start, &cut, &end, &ranks) != 0)
      return false;
    rounds[i] = (block_round){start, cut, end, ranks};
  }
  return blocks_restore(plan, position, json_integer_value(json_object_get(state, "block")), rounds,
                        (int)count);
}

static stoker_status read_members(json_t *state, sample_order *order, uint64_t fingerprint,
                                  order_place *place, stoker_error *error) {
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
    return json_error_code(&problem) == json_error_out_of_memory
               ? FAIL_MEMORY(error)
               : REFUSE(error, "this is not a state that a loader saved: %s", problem.text);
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
  block_plan resumed = order->blocks;
  if (order->in_blocks && !read_rounds(state, position, &resumed))
    return REFUSE(error, "the loader state's block or rounds are not ones that a loader saved");
  order->seed = (uint64_t)stored_seed;
  order->is_resumed = order->in_blocks;
  order->resumed_epoch = epoch;
  order->resumed = resumed;
  *place = (order_place){epoch, position};
  return STOKER_OK;
}

stoker_status state_read(const char *text, sample_order *order, uint64_t fingerprint,
                         order_place *place, stoker_error *error) {
  json_t *state;
  stoker_status status =
      parse_json_object((byte_span){(const uint8_t *)text, strlen(text)}, &state, error);
  if (status != STOKER_OK) {
    error_prepend(error, "the loader state can't be read: ");
    return status == STOKER_ERROR_MEMORY ? status : STOKER_ERROR_ARGUMENT;
  }
  status = read_members(state, order, fingerprint, place, error);
  json_decref(state);
  return status;
}
