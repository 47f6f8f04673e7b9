/* What the host tells the kernels. A launch is one kernel over an array of tasks, and a task is a
 * number of items that don't depend on each other. The host computes every size and address here
 * from checked values. The bytes of bands alone are untrusted. */
#ifndef STOKER_GPU_TASKS_H
#define STOKER_GPU_TASKS_H

#include "augment/ops.h"
#include "dsp/tile.h"
#include "dsp/value_map.h"
#include "dsp/warp.h"
#include "dsp/weights.h"

/* X(name, task type, function of one item), in the order in which a part launches them. */
#define GPU_KERNELS(X)                                                                             \
  X(locate_tiles, gpu_plane, locate_tile)                                                          \
  X(decode_blocks, gpu_plane, decode_block)                                                        \
  X(weigh_axes, gpu_axis, weigh_output)                                                            \
  X(run_steps, gpu_step, make_pixel)

#define NUMBER_KERNEL(name, task_type, function) KERNEL_##name,
typedef enum { GPU_KERNELS(NUMBER_KERNEL) KERNEL_COUNT } gpu_kernel;
#undef NUMBER_KERNEL

enum { GPU_BLOCK_THREADS = 128 };

typedef uint64_t gpu_address;

/* Every kernel's one parameter. */
typedef struct {
  gpu_address tasks;    /* one for each row of the grid */
  gpu_address bands;    /* gpu_band */
  gpu_address patterns; /* tile_patterns */
} gpu_arguments;

/* ---- Tiles ---- */

typedef struct {
  gpu_address bytes; /* at any alignment */
  uint32_t size;
  int32_t group_count;
  int32_t first_tile[RGB_CHANNELS]; /* of each component */
  int32_t malformed;                /* set by the GPU, and read back */
} gpu_band;

/* Some whole tiles of a component, decoded. All four numbers count samples. */
typedef struct {
  gpu_address bytes;
  int32_t left, top, width, height;
} gpu_samples;

/* Decodes the tiles of one component that a crop needs. */
typedef struct {
  gpu_samples out;
  gpu_address places; /* a uint32_t for each of those tiles: its offset in its band */
  int32_t component, tiles_across, rows_in_band;
  int32_t band_shift; /* from a band's number in its image to its place among the arguments' */
  uint16_t quant[TILE_COEFFICIENTS];
} gpu_plane;

/* ---- Weights ---- */

typedef struct {
  int32_t first, taps;
} gpu_window;

typedef struct {
  gpu_address windows; /* one for each output */
  gpu_address weights; /* an int16_t for tap t of output i at [t * count + i] */
  int32_t count, most_taps;
} gpu_filter;

typedef struct {
  gpu_filter out;
  axis_map map;
  int32_t origin; /* the input that the filter's windows count from */
} gpu_axis;

/* ---- Steps ---- */

/* An image between two steps. A pixel is a uint32_t with its channels from the low byte on. Any
 * further bytes mean nothing. */
typedef struct {
  gpu_address pixels;
  int32_t width, height, channels;
} gpu_image;

/* One image of a batch. Element `c * channel_step + i * pixel_step` is channel c of pixel i. */
typedef struct {
  gpu_address data;
  gpu_address values; /* a value_map's table, unless elements are bytes */
  uint32_t width, pixel_count, pixel_step, channel_step;
  uint8_t channels, dtype, element_size;
} gpu_target;

typedef struct {
  gpu_samples planes[RGB_CHANNELS];
  int32_t left, top; /* of the crop */
  int32_t chroma_width, chroma_height;
  uint8_t gray, shift_x, shift_y, smooth_x, smooth_y;
} gpu_colour;

typedef struct {
  plan_zoom map;
  gpu_address places; /* an int32_t for each column of the output, and then for each row */
  int32_t columns, rows;
} gpu_zoom;

enum { TONE_ENTRIES = RGB_CHANNELS * 256 };

typedef struct {
  plan_tone tone;
  gpu_address histograms, tables; /* TONE_ENTRIES of uint32_t, and of bytes */
} gpu_tone;

typedef struct {
  gpu_address weights; /* an int16_t for each distance up to `reach` */
  double falloff;
  int32_t reach;
} gpu_blur;

typedef struct {
  int32_t left, top, rows;
  float weight;
  bool cuts;
} gpu_mix;

typedef enum {
  GPU_STEP_COLOUR, /* upsample and convert decoded planes */
  GPU_STEP_GIVEN,  /* take a run of pixels that the host made */
  GPU_STEP_DOWN,   /* the two passes of a view */
  GPU_STEP_ACROSS,
  GPU_STEP_PAD,
  GPU_STEP_TRANSPOSE,
  GPU_STEP_WARP,
  GPU_STEP_ZOOM,
  GPU_STEP_TONE,
  GPU_STEP_SATURATE,
  GPU_STEP_HUE,
  GPU_STEP_GRAY,
  GPU_STEP_SHARPEN,
  GPU_STEP_BLUR_DOWN,
  GPU_STEP_BLUR_ACROSS,
  GPU_STEP_ERASE,

  /* These make no image. Their `out` only counts their items. */
  GPU_TASK_CLEAR, /* a tone's histograms */
  GPU_TASK_COUNT,
  GPU_TASK_TABULATE,
  GPU_TASK_WEIGH_BLUR,
  GPU_TASK_PLACE_ZOOM,
  GPU_TASK_ERASE, /* a box of the target, once that is written */
  GPU_TASK_MIX    /* a box of the target and of the samples after it */
} gpu_step_kind;

/* Makes each pixel of an image from the image before it. A part launches all the first steps of its
 * samples together, then all the second ones, and so on. */
typedef struct {
  int32_t kind, depth;
  gpu_image in, out;
  gpu_target target; /* of a sample's last step, whose `out` has a size but no pixels */
  /* The run of the target's pixels that it writes, since a given image may span parts. */
  uint32_t first_pixel, end_pixel;
  union {
    gpu_colour colour;
    gpu_address given;
    struct {
      gpu_filter filter;
      int32_t first_line; /* of the columns of `in` going down, or of its rows going across */
    } resample;
    struct {
      int32_t left, top, mode;
      uint32_t fill;
    } pad;
    warp_map warp;
    gpu_zoom zoom;
    gpu_tone tone;
    float factor;
    int32_t turn;
    gpu_blur blur;
    plan_erasing erasing;
    gpu_mix mix;
  };
} gpu_step;

static inline uint32_t gpu_pixel(uint32_t red, uint32_t green, uint32_t blue, uint32_t alpha) {
  return red | green << 8 | blue << 16 | alpha << 24;
}

static inline uint32_t gpu_fill(const border *outside) {
  return gpu_pixel(outside->fill[0], outside->fill[1], outside->fill[2], outside->fill[3]);
}

/* ---- The items of each kernel's tasks ---- */

static inline uint32_t decode_blocks_items(const gpu_plane *plane) {
  return (uint32_t)(plane->out.width / 8) * (uint32_t)(plane->out.height / 8);
}

static inline uint32_t locate_tiles_items(const gpu_plane *plane) {
  return decode_blocks_items(plane) / TILE_BLOCKS;
}

static inline uint32_t weigh_axes_items(const gpu_axis *axis) {
  return axis->out.count;
}

static inline uint32_t run_steps_items(const gpu_step *step) {
  return (uint32_t)step->out.width * (uint32_t)step->out.height;
}

#endif
