/* A plan is what will be done to one sample, with every random value drawn: plain data, made
 * before any pixel is decoded, and all that a back end needs to know. */
#ifndef STOKER_AUGMENT_PLAN_H
#define STOKER_AUGMENT_PLAN_H

#include "augment/ops.h"
#include "augment/transform.h"
#include "codec/rect.h"
#include "dsp/warp.h"
#include "dsp/weights.h"
#include "format/image_info.h"

typedef enum {
  OP_VIEW, /* crop, resample, crop again and flip, in one go */
  OP_PAD,  /* place the input on a larger canvas, or partly off it */
  OP_TRANSPOSE,
  OP_WARP,
  OP_ZOOM,
  OP_TONE,
  OP_SATURATE,
  OP_HUE,
  OP_GRAY,
  OP_SHARPEN,
  OP_BLUR,
  OP_ERASE
} op_kind;

typedef struct {
  axis_map x, y;
  bool across_first; /* which pass comes first. Each rounds to bytes, so the order shows */
} plan_view;

typedef struct {
  int32_t left, top; /* where the input's corner lies in the output */
  border border;
} plan_pad;

typedef struct {
  op_kind kind;
  int32_t width, height, channels; /* of its output */
  union {
    plan_view view;
    plan_pad pad;
    warp_map warp;
    plan_zoom zoom;
    plan_tone tone;
    float factor; /* of saturation or sharpness */
    int32_t turn; /* of hue, in 256ths of the circle */
    plan_blur blur;
    plan_erasing erasing;
  };
} plan_op;

/* The stored image that a plan starts from. */
typedef struct {
  uint32_t width, height;
  int orientation; /* EXIF's, or 1 to ignore that */
  int channels;    /* 1 to MAX_CHANNELS. A mask of 16 bits has two: its low and its high byte */
  /* With its image's key, a mask gets the same geometry by nearest sampling, and nothing else. */
  bool is_mask;
  uint8_t mask_fill[2]; /* in place of every constant border */
} plan_input;

/* The first operation is always a view of the stored image, and each other takes the output of the
 * one before. */
typedef struct {
  int count;
  plan_input input;
  int reduction; /* how often the decoder halves the stored image, before the first view */
  plan_op ops[MAX_STEP_OPS + 2];
} plan;

/* Draws the plan for one sample from its random key. Fails, with the cause alone, where the
 * transform can't take this image with some key, or the image's column is malformed. */
stoker_status plan_draw(plan *plan, const stoker_transform *transform, const plan_input *input,
                        uint64_t key, stoker_error *error);

/* Has the decoder halve the image for as long as the first view still doesn't enlarge it. The
 * view's edges move to the nearest whole pixels that remain. */
void plan_reduce(plan *plan);

static inline const plan_op *plan_last(const plan *plan) {
  return &plan->ops[plan->count - 1];
}

static inline point plan_size(const plan *plan) {
  return (point){plan_last(plan)->width, plan_last(plan)->height};
}

/* How many operations come before the erasings that end the plan. Those are done to the sample
 * itself, since their values need not be any byte's. */
static inline int plan_before_erasings(const plan *plan) {
  int count = plan->count;
  while (plan->ops[count - 1].kind == OP_ERASE)
    count--;
  return count;
}

static inline bool view_resamples(const plan_view *view) {
  return axis_is_resampled(&view->x) || axis_is_resampled(&view->y);
}

/* The part of its input that a view reads. */
static inline rect view_source(const plan_view *view) {
  if (!view_resamples(view))
    return (rect){view->x.start + view->x.offset, view->y.start + view->y.offset, view->x.count,
                  view->y.count};
  tap_window x = axis_span(&view->x), y = axis_span(&view->y);
  return (rect){x.first, y.first, x.taps, y.taps};
}

#endif
