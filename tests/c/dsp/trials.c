#include "trials.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Both are multiples of any page size. */
enum { FENCE_SIZE = 64 << 10, FIELD_SIZE = 256 << 10 };

/* Gives zeros that start or end at a fence: pages that may not be touched. Sanitizers don't see
 * masked stores or gathers, but a fence stops those too, and in every build. */
static uint8_t *take_fenced(uint8_t **field, size_t size, bool at_start) {
  if (!*field) {
    uint8_t *pages =
        mmap(NULL, FIELD_SIZE + 2 * FENCE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + FENCE_SIZE, FIELD_SIZE, PROT_READ | PROT_WRITE))
      abort();
    *field = pages + FENCE_SIZE;
  }
  if (size > FIELD_SIZE)
    abort();
  return memset(at_start ? *field : *field + FIELD_SIZE - size, 0, size);
}

uint8_t *take_input(trial_data *data, size_t size) {
  static uint8_t *field;
  data->in = take_fenced(&field, size, data->starts_at_fence);
  return data->in;
}

void expect(trial_data *data, int rows, size_t size, size_t slack) {
  static uint8_t *field;
  data->out_rows = rows;
  data->out_size = size;
  data->out_stride = size + slack;
  data->out = take_fenced(&field, rows * data->out_stride, data->starts_at_fence);
}

int32_t between(random_stream *random, int32_t low, int32_t high) {
  return low + (int32_t)random_below(random, high - low + 1);
}

void draw_bytes(trial_data *data, random_stream *random, size_t size) {
  bool extreme = between(random, 0, 1);
  take_input(data, size);
  for (size_t i = 0; i < size; i++)
    data->in[i] = extreme ? 255 * between(random, 0, 1) : between(random, 0, 255);
}

void draw_rows(trial_data *data, random_stream *random, int rows, int32_t width) {
  data->count = width;
  data->in_stride = width + ROW_SLACK;
  draw_bytes(data, random, rows * data->in_stride);
}

int32_t draw_width(random_stream *random, bool usual) {
  return usual ? USUAL_WIDTH : between(random, 1, 200);
}

uint8_t *copy_input(trial_data *data) {
  return memcpy(data->out, data->in, data->out_rows * data->out_stride);
}
