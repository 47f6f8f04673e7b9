/* A list of transforms, as the public builder makes it. Plain data, so it can be copied. */
#ifndef STOKER_AUGMENT_TRANSFORM_H
#define STOKER_AUGMENT_TRANSFORM_H

#include "augment/affine.h"
#include "augment/draws.h"
#include "base/error.h"
#include "dsp/border.h"
#include "dsp/value_map.h"

/* Each step adds up to so many operations to a plan, and in all they may add MAX_STEP_OPS. */
enum { MAX_STEPS = 32, MAX_STEP_OPS = 2 * MAX_STEPS, MAX_NORMALIZATIONS = 4 };

typedef enum {
  STEP_RANDOM_RESIZED_CROP,
  STEP_RESIZE,
  STEP_RESIZE_SHORTER,
  STEP_CROP,
  STEP_CENTER_CROP,
  STEP_RANDOM_CROP,
  STEP_HORIZONTAL_FLIP,
  STEP_VERTICAL_FLIP,
  STEP_PAD,
  STEP_AFFINE,
  STEP_ROTATION,
  STEP_COLOUR_JITTER,
  STEP_GRAYSCALE,
  STEP_BLUR,
  STEP_ADJUST,
  STEP_RAND_AUGMENT,
  STEP_TRIVIAL_AUGMENT,
  STEP_ERASING,
  STEP_APPLY
} step_kind;

typedef struct {
  int32_t left, top, right, bottom;
} margins;

/* A random box: its share of the image's area, and the ratio of its sides. */
typedef struct {
  range scale, ratio, log_ratio;
} box_shape;

enum { JITTER_BRIGHTNESS, JITTER_CONTRAST, JITTER_SATURATION, JITTER_HUE, JITTER_COUNT };

typedef struct {
  step_kind kind;
  const char *name;      /* torchvision's, for messages */
  int32_t width, height; /* of its result, where the step fixes that */
  stoker_filter filter;
  border border;
  double probability; /* where the step has one */
  bool after_scaling;
  int normalizations_before;
  union {
    box_shape resized_crop;
    struct {
      int32_t size, max_size;
    } shorter;
    struct {
      int32_t left, top;
    } crop;
    struct {
      margins margins;
      bool if_needed;
    } padding;
    struct {
      range degrees, scale, shear_x, shear_y;
      point translate, centre;
      bool has_centre, expand;
    } warp;
    struct {
      range ranges[JITTER_COUNT];
      bool used[JITTER_COUNT];
    } jitter;
    int channels;
    struct {
      int32_t across, down; /* the taps on each side of the middle one */
      range sigma;
    } blur;
    struct {
      stoker_adjustment kind;
      double amount;
    } adjust;
    struct {
      int32_t operations, magnitude, bins;
    } policy;
    struct {
      box_shape box;
      float value[MAX_CHANNELS];
      int count; /* 0 for noise */
    } erasing;
    int applied; /* how many of the steps that follow are this one's */
  };
} step;

/* Scaling and normalising come last whatever their place in the list. The builder refuses a step
 * after them that they don't commute with. */
struct stoker_transform {
  step steps[MAX_STEPS];
  int step_count, most_ops;
  bool scaled;
  bool erases_scaled; /* it has an erasing after scaling, so the bytes are final */
  normalization normalizations[MAX_NORMALIZATIONS];
  int normalization_count;
  int normalized_channels;          /* 0 if any number will do */
  double mixup_alpha, cutmix_alpha; /* 0 for none */
};

/* Whether it takes an image of any size, and always gives the same size. */
bool transform_fits_all_sizes(const stoker_transform *transform);

static inline bool transform_has_mixup(const stoker_transform *transform) {
  return transform->mixup_alpha > 0;
}

/* Whether it ends with MixUp or CutMix. */
static inline bool transform_mixes(const stoker_transform *transform) {
  return transform_has_mixup(transform) || transform->cutmix_alpha > 0;
}

#endif
