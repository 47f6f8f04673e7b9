/* One trial for each kernel: how to draw its input, and how to call it. */
#ifndef STOKER_TESTS_TRIALS_H
#define STOKER_TESTS_TRIALS_H

#include "base/random.h"
#include "dsp/dsp.h"

enum { MOST_ROWS = 96 };

/* Each buffer has exactly the room that the kernel is promised, so that a sanitizer sees any step
 * beyond it. */
typedef struct {
  uint8_t *in, *out;
  size_t in_stride, out_stride;
  /* The results: `out_rows` runs of `out_size` bytes, `out_stride` apart. */
  size_t out_size;
  int out_rows;

  int32_t count, index;
  int planes, bias[2];
  const uint8_t *rows[MOST_ROWS];
  tile_values values;
  filter filter;
  value_map map;
  plane_set image;
  warp_map warp;
  float factor;
  uint8_t table[256];
} trial_data;

typedef struct {
  const char *name;
  /* With `usual`, it draws what a photo would give, for timing, and otherwise anything legal. */
  void (*draw)(trial_data *data, random_stream *random, bool usual);
  /* Gives the kernel's result, if it has one. */
  size_t (*run)(const dsp_kernels *dsp, trial_data *data);
} trial;

extern const trial trials[];
extern const size_t trial_count;

void trial_data_free(trial_data *data);

#endif
