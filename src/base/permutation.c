#include "base/permutation.h"

#include "base/random.h"

/* Halves of fewer bits, or fewer rounds, leave the orders of tiny sets visibly uneven. */
enum { ROUNDS = 6, FEWEST_BITS = 6 };

/* A Feistel network over numbers of `bits` bits, whose halves may differ by one bit. */
static uint64_t encipher(uint64_t key, int bits, uint64_t value) {
  int low_bits = bits / 2;
  uint64_t low_mask = (UINT64_C(1) << low_bits) - 1;
  uint64_t high_mask = (UINT64_C(1) << (bits - low_bits)) - 1;
  uint64_t low = value & low_mask, high = value >> low_bits;
  random_stream round_keys = {key};
  for (int round = 0; round < ROUNDS; round += 2) {
    high = (high + random_mix(random_next(&round_keys) ^ low)) & high_mask;
    low = (low + random_mix(random_next(&round_keys) ^ high)) & low_mask;
  }
  return high << low_bits | low;
}

uint64_t permute(uint64_t key, uint64_t size, uint64_t position) {
  int bits = FEWEST_BITS;
  while (bits < 64 && (size - 1) >> bits)
    bits++;
  /* Walking the cycle until it comes back into range keeps the map one to one. */
  do
    position = encipher(key, bits, position);
  while (position >= size);
  return position;
}
