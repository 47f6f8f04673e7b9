/* A loader's state, offered to each kind of order. From one that is accepted, no record may come
 * twice, and the state that is saved a batch later must be accepted and go on in the same way. */
#include <stdlib.h>

#include "fuzz.h"
#include "loader/state.h"

enum { SIZE = 300, FINGERPRINT = 7, RECORD_SIZE = 1000, MEMORY = 250000, SAMPLES = 40 };
enum { IN_TURN, SHUFFLED, WEIGHTED, IN_BLOCKS, IN_BLOCKS_OF_THREE, KINDS };

static sample_order order_of(int kind) {
  static record_weights weights;
  if (!weights.count) {
    double given[SIZE] = {1, 2};
    CHECK(record_weights_init(&weights, given, SIZE, NULL) == STOKER_OK);
  }
  int32_t ranks = kind == IN_BLOCKS_OF_THREE ? 3 : 1;
  return (sample_order){.size = SIZE,
                        .batch_size = 4,
                        .world_size = ranks,
                        .shuffle = kind != IN_TURN,
                        .weights = kind == WEIGHTED ? &weights : NULL,
                        .in_blocks = kind >= IN_BLOCKS,
                        .blocks = blocks_plan(SIZE, ranks, RECORD_SIZE, MEMORY)};
}

static int64_t index_at(const sample_order *order, int64_t epoch, int64_t position) {
  int64_t index = order_sample(order, (order_place){epoch, position}, 0).index;
  CHECK(index >= 0 && index < SIZE);
  return index;
}

static sample_order resumed(int kind, const sample_order *order, order_place saved) {
  char text[STATE_SIZE];
  sample_order again = order_of(kind);
  order_place read;
  state_write(text, order, FINGERPRINT, saved);
  CHECK(state_read(text, &again, FINGERPRINT, &read, NULL) == STOKER_OK);
  CHECK(read.epoch == saved.epoch && read.position == saved.position);
  return again;
}

static void check_going_on(int kind, const sample_order *given, order_place place) {
  /* A made-up state may list rounds that no loader would save, and then the order may change once.
   */
  sample_order order = resumed(kind, given, place);
  order_place later = order_advance(&order, place, 1);
  sample_order again = resumed(kind, &order, later);
  bool has_come[SIZE] = {false};
  for (int64_t at = place.position, step = 1 + (SIZE - at) / SAMPLES; at < SIZE; at += step) {
    int64_t index = index_at(given, place.epoch, at);
    CHECK(!has_come[index] || kind == WEIGHTED);
    has_come[index] = true;
    CHECK(at < later.position ||
          index_at(&again, place.epoch, at) == index_at(&order, place.epoch, at));
  }
  index_at(given, place.epoch + 1, 0);
}

void fuzz_input(uint8_t *input, size_t size) {
  char *text = strndup((const char *)input, size);
  for (int kind = 0; kind < KINDS; kind++) {
    sample_order order = order_of(kind);
    order_place place;
    stoker_status status = state_read(text, &order, FINGERPRINT, &place, NULL);
    if (status == STOKER_OK)
      check_going_on(kind, &order, place);
    else
      CHECK(status == STOKER_ERROR_ARGUMENT || status == STOKER_ERROR_UNSUPPORTED);
  }
  free(text);
}

void fuzz_make_seeds(void) {
  char text[STATE_SIZE];
  order_place place = {2, 40};
  for (int kind = 0; kind <= IN_BLOCKS; kind++) {
    sample_order order = order_of(kind);
    state_write(text, &order, FINGERPRINT, place);
    add_text_seed(text);
  }
  /* Each change of ranks adds a round to the state. */
  for (int change = 1; change <= MAX_ROUNDS + 1; change++) {
    sample_order order = order_of(IN_BLOCKS + change % 2);
    CHECK(state_read(text, &order, FINGERPRINT, &place, NULL) == STOKER_OK);
    place.position += order.world_size;
    state_write(text, &order, FINGERPRINT, place);
    add_text_seed(text);
  }
}
