/* One trial for each kernel: how to draw its input, and how to call it. */
#ifndef STOKER_TESTS_TRIALS_H
#define STOKER_TESTS_TRIALS_H

#include "base/random.h"
#include "dsp/dsp.h"

enum { MOST_ROWS = 96, USUAL_WIDTH = 320, USUAL_OUTPUT = 224 };

/* `in` and `out` have exactly the room that the kernel is promised, and a step beyond one of their
 * ends is a crash. They last until the next draw. The harness frees `filter`. */
typedef struct {
  bool starts_at_fence; /* which end that is */
  uint8_t *in, *out;
  size_t in_stride, out_stride;
  /* The results: `out_rows` runs of `out_size` bytes, `out_stride` apart. */
  size_t out_size;
  int out_rows;

  int32_t count, index;
  int planes, bias[2];
  const uint8_t *rows[MOST_ROWS];
  tile_values values;
  uint16_t steps[TILE_COEFFICIENTS];
  axis_map axis;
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

/* Each list ends with zeros. */
extern const trial tile_trials[], colour_trials[], resample_trials[];
extern const trial warp_trials[], adjust_trials[], output_trials[];

int32_t between(random_stream *random, int32_t low, int32_t high);
int32_t draw_width(random_stream *random, bool usual);

/* These three make `in`: zeros, random bytes, and rows of those with their slack. Half the time the
 * bytes are only 0 and 255, which find overflows. */
uint8_t *take_input(trial_data *data, size_t size);
void draw_bytes(trial_data *data, random_stream *random, size_t size);
void draw_rows(trial_data *data, random_stream *random, int rows, int32_t width);

/* Makes `out`. */
void expect(trial_data *data, int rows, size_t size, size_t slack);

/* For the kernels that work in place. Gives the first row. */
uint8_t *copy_input(trial_data *data);

#endif
