/* A plan is what will be done to one sample, with every random value drawn: plain data, made
 * before any pixel is decoded, and all that a back end needs to know. */
#ifndef STOKER_AUGMENT_PLAN_H
#define STOKER_AUGMENT_PLAN_H

#include "augment/transform.h"
#include "codec/rect.h"
#include "dsp/weights.h"
#include "format/image_info.h"

typedef enum {
  OP_VIEW, /* crop, resample, crop again and flip, in one go */
  OP_PAD,  /* place the input on a larger canvas, or partly off it */
  OP_TRANSPOSE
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
  int32_t width, height; /* of its output */
  union {
    plan_view view;
    plan_pad pad;
  };
} plan_op;

/* The first operation is always a view of the stored image, and each other takes the output of the
 * one before. A step adds at most two. */
typedef struct {
  int count;
  plan_op ops[2 * MAX_STEPS + 2];
} plan;

/* Draws the plan for one sample from its random key. Fails, with the cause alone, where the
 * transform can't take this image, or the image's column is malformed. */
stoker_status plan_draw(plan *plan, const stoker_transform *transform, const image_info *image,
                        bool ignore_exif, uint64_t key, stoker_error *error);

static inline const plan_op *plan_last(const plan *plan) {
  return &plan->ops[plan->count - 1];
}

/* The part of its input that a view reads. */
static inline rect view_source(const plan_view *view) {
  tap_window x = axis_span(&view->x), y = axis_span(&view->y);
  return (rect){x.first, y.first, x.taps, y.taps};
}

#endif
