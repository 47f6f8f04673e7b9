#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cpu.h"

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed) {
#ifdef __x86_64__
  if (cpu_best_level() >= CPU_AVX2)
    return hash_bytes_avx2(data, size, seed);
#endif
  return XXH3_64bits_withSeed(data, size, seed);
}

hash_stream *hash_stream_create(void) {
  XXH3_state_t *state = XXH3_createState();
  if (state)
    XXH3_64bits_reset(state);
  return (hash_stream *)state;
}

void hash_stream_add(hash_stream *stream, const void *data, size_t size) {
  XXH3_64bits_update((XXH3_state_t *)stream, data, size);
}

uint64_t hash_stream_value(const hash_stream *stream) {
  return XXH3_64bits_digest((const XXH3_state_t *)stream);
}

void hash_stream_destroy(hash_stream *stream) {
  XXH3_freeState((XXH3_state_t *)stream);
}
