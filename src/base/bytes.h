/* Little-endian integers at any alignment, and small integer helpers. */
#ifndef STOKER_BASE_BYTES_H
#define STOKER_BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Stoker needs a little-endian machine");

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
  const uint8_t *data;
  size_t size;
} byte_span;

#define DEFINE_ACCESS(bits)                                                                        \
  static inline uint##bits##_t load_u##bits(const void *from) {                                    \
    uint##bits##_t value;                                                                          \
    memcpy(&value, from, sizeof value);                                                            \
    return value;                                                                                  \
  }                                                                                                \
  static inline void store_u##bits(void *to, uint##bits##_t value) {                               \
    memcpy(to, &value, sizeof value);                                                              \
  }
DEFINE_ACCESS(16)
DEFINE_ACCESS(32)
DEFINE_ACCESS(64)
#undef DEFINE_ACCESS

/* Both are for values that are not negative. */
static inline int64_t divide_up(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0);
}
static inline size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

static inline int32_t clamp(int32_t value, int32_t low, int32_t high) {
  return value < low ? low : value > high ? high : value;
}

#endif
