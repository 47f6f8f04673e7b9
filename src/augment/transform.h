/* A list of transforms, as the public builder makes it. Plain data, so it can be copied. */
#ifndef STOKER_AUGMENT_TRANSFORM_H
#define STOKER_AUGMENT_TRANSFORM_H

#include "base/error.h"
#include "dsp/value_map.h"

enum { MAX_STEPS = 32, MAX_NORMALIZATIONS = 4 };

typedef enum {
  STEP_RANDOM_RESIZED_CROP,
  STEP_RESIZE,
  STEP_RESIZE_SHORTER,
  STEP_CROP,
  STEP_CENTER_CROP,
  STEP_RANDOM_CROP,
  STEP_HORIZONTAL_FLIP,
  STEP_VERTICAL_FLIP
} step_kind;

typedef struct {
  int32_t left, top, right, bottom;
} margins;

typedef struct {
  uint8_t mode; /* a stoker_border */
  uint8_t fill[MAX_CHANNELS];
} border;

typedef struct {
  step_kind kind;
  int32_t width, height; /* of its result, where the step fixes that */
  stoker_filter filter;
  bool after_normalize;
  union {
    struct {
      double min_scale, max_scale, min_ratio, max_ratio, log_min_ratio, log_max_ratio;
    } resized_crop;
    struct {
      int32_t size, max_size;
    } shorter;
    struct {
      int32_t left, top;
    } crop;
    struct {
      margins padding;
      bool pad_if_needed;
      border border;
    } random_crop;
    double probability;
  };
} step;

/* Scaling and normalising come last whatever their place in the list, since they commute with
 * moving pixels. */
struct stoker_transform {
  step steps[MAX_STEPS];
  int step_count;
  bool scaled;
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
