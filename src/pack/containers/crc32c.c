#include "pack/containers/crc32c.h"

#include <pthread.h>

#define REFLECTED_POLYNOMIAL 0x82F63B78u

enum { STRIDE = 8 };

/* tables[n][b] is the remainder of the byte b followed by n zero bytes. */
static uint32_t tables[STRIDE][256];

static void fill_tables(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t remainder = byte;
    for (int zeros = 0; zeros < STRIDE; zeros++) {
      for (int bit = 0; bit < 8; bit++)
        remainder = remainder >> 1 ^ (remainder & 1 ? REFLECTED_POLYNOMIAL : 0);
      tables[zeros][byte] = remainder;
    }
  }
}

uint32_t crc32c(byte_span bytes) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_tables);
  uint32_t crc = UINT32_MAX;
  size_t at = 0;
  for (; bytes.size - at >= STRIDE; at += STRIDE) {
    uint64_t word = load_u64(bytes.data + at) ^ crc;
    crc = 0;
#pragma GCC unroll 8
    for (int i = 0; i < STRIDE; i++)
      crc ^= tables[STRIDE - 1 - i][(uint8_t)(word >> 8 * i)];
  }
  for (; at < bytes.size; at++)
    crc = crc >> 8 ^ tables[0][(uint8_t)(crc ^ bytes.data[at])];
  return ~crc;
}
