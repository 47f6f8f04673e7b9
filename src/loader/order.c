#include "loader/order.h"

#include "base/bytes.h"
#include "base/permutation.h"
#include "base/random.h"

enum { FOR_SHUFFLING, FOR_SAMPLES, FOR_BATCHES };

int64_t order_samples(const sample_order *order, int64_t position) {
  /* With padding, every rank has as many as rank 0. */
  int64_t positions = order->size - position - (order->pad ? 0 : order->rank);
  return divide_up(MAX(positions, 0), order->world_size);
}

int64_t order_batches(const sample_order *order, int64_t position) {
  int64_t left = order_samples(order, position);
  return order->drop_last ? left / order->batch_size : divide_up(left, order->batch_size);
}

int32_t order_rows(const sample_order *order, int64_t position) {
  int64_t left = order_samples(order, position);
  return (int32_t)MIN(left, order->batch_size);
}

order_place order_advance(const sample_order *order, order_place place, int64_t batches) {
  int64_t position = place.position + batches * order->batch_size * order->world_size;
  return (order_place){place.epoch, MIN(position, order->size)};
}

order_place order_next_with_batch(const sample_order *order, order_place place) {
  return order_batches(order, place.position) ? place : (order_place){place.epoch + 1, 0};
}

static int64_t index_in_blocks(const sample_order *order, int64_t epoch, uint64_t key,
                               int64_t position) {
  /* Padding repeats the epoch's start, which a resumed plan has forgotten. */
  const block_plan *plan = position < order->size ? order_blocks(order, epoch) : &order->blocks;
  int64_t number = blocks_record(plan, key, position % order->size);
  return order->as_stored ? order->as_stored[number] : number;
}

sample order_sample(const sample_order *order, order_place place, int32_t row) {
  int64_t position = place.position + (int64_t)row * order->world_size + order->rank;
  uint64_t epoch_key = random_key(order->seed, place.epoch);
  int64_t index = position % order->size;
  if (order->weights)
    index = record_weights_draw(order->weights,
                                random_key(random_key(epoch_key, FOR_SHUFFLING), index));
  else if (order->in_blocks)
    index = index_in_blocks(order, place.epoch, random_key(epoch_key, FOR_SHUFFLING), position);
  else if (order->shuffle)
    index = (int64_t)permute(random_key(epoch_key, FOR_SHUFFLING), order->size, index);
  return (sample){index,
                  random_key(random_key(epoch_key, FOR_SAMPLES), position),
                  position < order->size,
                  {place.epoch, position}};
}

uint64_t order_batch_key(const sample_order *order, order_place place) {
  uint64_t epoch_key = random_key(order->seed, place.epoch);
  return random_key(random_key(epoch_key, FOR_BATCHES), place.position + order->rank);
}
