/* The public builder: the list, the order that its steps may have, and what applies to all of it.
 */
#include <stdlib.h>

#include "augment/builder.h"
#include "base/bytes.h"

stoker_status stoker_transform_create(stoker_transform **transform, stoker_error *error) {
  *transform = calloc(1, sizeof **transform);
  return *transform ? STOKER_OK : FAIL_MEMORY(error);
}

void stoker_transform_destroy(stoker_transform *transform) {
  free(transform);
}

/* ---- Arguments ---- */

stoker_status take_range(range *taken, const double *values, range allowed, const step *step,
                         const char *argument, stoker_error *error) {
  if (!values)
    return STOKER_OK;
  *taken = (range){values[0], values[1]};
  if (values[0] >= allowed.least && values[0] <= values[1] && values[1] <= allowed.most)
    return STOKER_OK;
  if (allowed.most < DBL_MAX)
    return REFUSE(error, "%s: %s must be (min, max), from %g to %g, not (%g, %g)", step->name,
                  argument, allowed.least, allowed.most, values[0], values[1]);
  const char *bound = allowed.least > 0 ? "above 0" : "from 0 up";
  return REFUSE(error, "%s: %s must be (min, max), %s, not (%g, %g)", step->name, argument, bound,
                values[0], values[1]);
}

stoker_status take_box_shape(box_shape *taken, const double *scale, const double *ratio,
                             const step *step, stoker_error *error) {
  if (!scale || !ratio)
    return REFUSE(error, "%s needs a scale and a ratio", step->name);
  TRY(take_range(&taken->scale, scale, (range){0, step->kind == STEP_ERASING ? 1 : DBL_MAX}, step,
                 "scale", error));
  TRY(take_range(&taken->ratio, ratio, ABOVE_ZERO, step, "ratio", error));
  taken->log_ratio = (range){exact_log(ratio[0]), exact_log(ratio[1])};
  return STOKER_OK;
}

border border_from(stoker_border mode, const uint8_t *fill) {
  border made = {.mode = MIN((unsigned)mode, UINT8_MAX)};
  if (fill)
    memcpy(made.fill, fill, sizeof made.fill);
  return made;
}

/* ---- The list ---- */

static int most_ops(const step *step) {
  switch (step->kind) {
  case STEP_COLOUR_JITTER:
    return JITTER_COUNT;
  case STEP_RAND_AUGMENT:
    return 2 * step->policy.operations;
  case STEP_APPLY:
    return 0;
  default:
    return 2;
  }
}

static bool is_policy(const step *step) {
  return step->kind == STEP_RAND_AUGMENT || step->kind == STEP_TRIVIAL_AUGMENT;
}

static bool changes_colours(const step *step) {
  return step->kind == STEP_COLOUR_JITTER || step->kind == STEP_GRAYSCALE ||
         step->kind == STEP_ADJUST || is_policy(step);
}

static bool uses_fill(const step *step) {
  if (step->border.mode != STOKER_BORDER_CONSTANT)
    return false;
  if (step->kind != STEP_RANDOM_CROP && step->kind != STEP_PAD)
    return step->kind == STEP_AFFINE || step->kind == STEP_ROTATION || is_policy(step);
  margins sides = step->padding.margins;
  return step->padding.if_needed || sides.left || sides.top || sides.right || sides.bottom;
}

/* Steps are done in bytes, before any scaling, which would change what a fill or a colour means. */
static stoker_status check_place(const stoker_transform *transform, const step *step,
                                 stoker_error *error) {
  bool black = !load_u32(step->border.fill);
  if (uses_fill(step) && (transform->normalization_count || (transform->scaled && !black)))
    return REFUSE(error, "%s pads with a constant, so put it before ToTensor and Normalize",
                  step->name);
  if (changes_colours(step) && transform->normalization_count)
    return REFUSE(error, "%s changes colours, so put it before Normalize", step->name);
  if (transform->erases_scaled && step->kind != STEP_ERASING && step->kind != STEP_APPLY)
    return REFUSE(error,
                  "a RandomErasing after ToTensor or Normalize works on the finished image, so put "
                  "%s before it",
                  step->name);
  if (transform_mixes(transform))
    return REFUSE(error, "MixUp and CutMix work on finished batches, so put %s before them",
                  step->name);
  return STOKER_OK;
}

stoker_status transform_append(stoker_transform *transform, step added, stoker_error *error) {
  if (transform->step_count == MAX_STEPS)
    return REFUSE(error, "a transform can have at most %d steps", MAX_STEPS);
  if (transform->most_ops + most_ops(&added) > MAX_STEP_OPS)
    return REFUSE(error,
                  "a transform can have at most %d steps, where ColorJitter counts twice, and "
                  "RandAugment once for each operation",
                  MAX_STEPS);
  if ((unsigned)added.filter > STOKER_FILTER_BICUBIC)
    return REFUSE(error, "the filter must be nearest, bilinear or bicubic");
  if (added.border.mode > STOKER_BORDER_SYMMETRIC)
    return REFUSE(error, "%s: the border must be constant, edge, reflect or symmetric", added.name);
  if (!(added.probability >= 0 && added.probability <= 1))
    return REFUSE(error, "%s: the probability must be from 0 to 1, not %g", added.name,
                  added.probability);
  TRY(check_place(transform, &added, error));

  added.after_scaling = transform->scaled;
  added.normalizations_before = transform->normalization_count;
  transform->erases_scaled |= added.kind == STEP_ERASING && transform->scaled;
  transform->most_ops += most_ops(&added);
  transform->steps[transform->step_count++] = added;
  return STOKER_OK;
}

stoker_status stoker_transform_random_apply(stoker_transform *transform,
                                            const stoker_transform *steps, double probability,
                                            stoker_error *error) {
  if (!steps)
    return REFUSE(error, "RandomApply needs steps");
  if (steps->scaled || transform_mixes(steps))
    return REFUSE(
        error, "RandomApply can't hold ToTensor, Normalize, MixUp or CutMix. Put them after it.");
  stoker_transform longer = *transform;
  step added = {STEP_APPLY, "RandomApply", .probability = probability,
                .applied = steps->step_count};
  TRY(transform_append(&longer, added, error));
  for (int i = 0; i < steps->step_count; i++)
    TRY(transform_append(&longer, steps->steps[i], error));
  *transform = longer;
  return STOKER_OK;
}

/* ---- What comes after the list ---- */

stoker_status stoker_transform_to_tensor(stoker_transform *transform, stoker_error *error) {
  if (transform->normalization_count)
    return REFUSE(error, "ToTensor must come before Normalize");
  transform->scaled = true;
  return STOKER_OK;
}

stoker_status stoker_transform_normalize(stoker_transform *transform, const double *mean,
                                         const double *std, size_t count, stoker_error *error) {
  if (count < 1 || count > MAX_CHANNELS)
    return REFUSE(error, "Normalize: mean and std must have 1 to 4 values, not %zu", count);
  if (count > 1 && transform->normalized_channels && transform->normalized_channels != (int)count)
    return REFUSE(error, "Normalize: it has %zu values, where the one before has %d", count,
                  transform->normalized_channels);
  if (transform->normalization_count == MAX_NORMALIZATIONS)
    return REFUSE(error, "a transform can normalise at most %d times", MAX_NORMALIZATIONS);
  normalization added;
  for (size_t channel = 0; channel < MAX_CHANNELS; channel++) {
    added.mean[channel] = (float)mean[channel % count];
    added.std[channel] = (float)std[channel % count];
    if (!isfinite(added.mean[channel]) || !isfinite(added.std[channel]) || added.std[channel] == 0)
      return REFUSE(error, "Normalize: mean and std must be finite, and std not 0");
  }
  if (count > 1)
    transform->normalized_channels = (int)count;
  transform->scaled = true;
  transform->normalizations[transform->normalization_count++] = added;
  return STOKER_OK;
}

static bool is_alpha(double value) {
  return value == 0 || (value >= 1e-9 && value <= 1e9);
}

stoker_status stoker_transform_mix(stoker_transform *transform, double mixup_alpha,
                                   double cutmix_alpha, stoker_error *error) {
  if (!is_alpha(mixup_alpha) || !is_alpha(cutmix_alpha) || mixup_alpha + cutmix_alpha == 0)
    return REFUSE(error, "MixUp and CutMix: alpha must be from 1e-9 to 1e9, not %g",
                  is_alpha(mixup_alpha) ? cutmix_alpha : mixup_alpha);
  if (transform_mixes(transform))
    return REFUSE(error,
                  "a transform can mix only once. One step can choose between MixUp and CutMix.");
  transform->mixup_alpha = mixup_alpha;
  transform->cutmix_alpha = cutmix_alpha;
  return STOKER_OK;
}
