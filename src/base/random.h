/* Keyed random numbers (SplitMix64). Saved loader states depend on these exact values. */
#ifndef STOKER_BASE_RANDOM_H
#define STOKER_BASE_RANDOM_H

#include <stdint.h>

#define RANDOM_STEP UINT64_C(0x9E3779B97F4A7C15)

typedef struct {
  uint64_t state;
} random_stream;

static inline uint64_t random_mix(uint64_t value) {
  value = (value ^ value >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  value = (value ^ value >> 27) * UINT64_C(0x94D049BB133111EB);
  return value ^ value >> 31;
}

/* A new key from a key and a number. Neighbouring inputs give unrelated keys. */
static inline uint64_t random_key(uint64_t key, uint64_t number) {
  return random_mix(random_mix(key + RANDOM_STEP) + number * RANDOM_STEP);
}

static inline uint64_t random_next(random_stream *stream) {
  return random_mix(stream->state += RANDOM_STEP);
}

/* From 0 to `limit` - 1. */
static inline uint64_t random_below(random_stream *stream, uint64_t limit) {
  return (uint64_t)((unsigned __int128)random_next(stream) * limit >> 64);
}

/* From 0 up to, but never, 1. */
static inline double random_unit(random_stream *stream) {
  return (double)(random_next(stream) >> 11) * 0x1p-53;
}

#endif
