/* A run of bytes that lies in up to three pieces of memory. */
#ifndef STOKER_IO_SCATTER_H
#define STOKER_IO_SCATTER_H

#include <sys/uio.h>

#include "base/bytes.h"

enum { SCATTER_PARTS = 3 };

typedef struct {
  struct iovec parts[SCATTER_PARTS];
} scatter;

static inline scatter scatter_of(void *data, size_t size) {
  return (scatter){{{data, size}}};
}

static inline size_t scatter_size(const scatter *run) {
  return run->parts[0].iov_len + run->parts[1].iov_len + run->parts[2].iov_len;
}

/* At most `size` bytes from `at` on. Its empty parts come last. */
static inline scatter scatter_slice(const scatter *run, size_t at, size_t size) {
  scatter slice = {0};
  struct iovec *next = slice.parts;
  for (const struct iovec *part = run->parts; part < run->parts + SCATTER_PARTS; part++) {
    size_t skipped = MIN(at, part->iov_len), taken = MIN(size, part->iov_len - skipped);
    if (taken)
      *next++ = (struct iovec){(uint8_t *)part->iov_base + skipped, taken};
    at -= skipped;
    size -= taken;
  }
  return slice;
}

/* Copies what fits to `at`, and gives how much that was. */
static inline size_t scatter_put(const scatter *run, size_t at, const void *data, size_t size) {
  scatter slice = scatter_slice(run, at, size);
  size_t done = 0;
  for (int i = 0; i < SCATTER_PARTS && slice.parts[i].iov_len; i++) {
    memcpy(slice.parts[i].iov_base, (const uint8_t *)data + done, slice.parts[i].iov_len);
    done += slice.parts[i].iov_len;
  }
  return done;
}

#endif
