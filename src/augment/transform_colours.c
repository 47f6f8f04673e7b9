/* The public builder's steps that change values. */
#include "augment/builder.h"
#include "augment/ops.h"

stoker_status stoker_transform_color_jitter(stoker_transform *transform, const double *brightness,
                                            const double *contrast, const double *saturation,
                                            const double *hue, stoker_error *error) {
  static const char *const names[] = {"brightness", "contrast", "saturation", "hue"};
  const double *given[] = {brightness, contrast, saturation, hue};
  step added = {.kind = STEP_COLOUR_JITTER, .name = "ColorJitter"};
  for (int i = 0; i < JITTER_COUNT; i++) {
    range allowed = i == JITTER_HUE ? (range){-0.5, 0.5} : (range){0, MOST_FACTOR};
    TRY(take_range(&added.jitter.ranges[i], given[i], allowed, &added, names[i], error));
    /* A turn of 0 would still round the colours. */
    added.jitter.used[i] = given[i] && (i != JITTER_HUE || hue[0] != 0 || hue[1] != 0);
  }
  return transform_append(transform, added, error);
}

stoker_status stoker_transform_grayscale(stoker_transform *transform, int32_t channels,
                                         stoker_error *error) {
  if (channels != 1 && channels != RGB_CHANNELS)
    return REFUSE(error, "Grayscale: the channels must be 1 or 3, not %d", channels);
  return transform_append(transform, (step){STEP_GRAYSCALE, "Grayscale", .channels = channels},
                          error);
}

static bool is_kernel_size(int32_t size) {
  return size % 2 == 1 && size / 2 <= BLUR_MOST_REACH;
}

stoker_status stoker_transform_gaussian_blur(stoker_transform *transform, int32_t kernel_width,
                                             int32_t kernel_height, const double *sigma,
                                             stoker_error *error) {
  if (!is_kernel_size(kernel_width) || !is_kernel_size(kernel_height))
    return REFUSE(error, "GaussianBlur: kernel_size must be odd, from 1 to %d, not (%d, %d)",
                  2 * BLUR_MOST_REACH + 1, kernel_width, kernel_height);
  if (!sigma)
    return REFUSE(error, "GaussianBlur needs a sigma");
  step added = {STEP_BLUR, "GaussianBlur",
                .blur = {.across = kernel_width / 2, .down = kernel_height / 2}};
  TRY(take_range(&added.blur.sigma, sigma, ABOVE_ZERO, &added, "sigma", error));
  return transform_append(transform, added, error);
}

stoker_status stoker_transform_random_adjust(stoker_transform *transform,
                                             stoker_adjustment adjustment, double amount,
                                             double probability, stoker_error *error) {
  static const struct {
    const char *name, *argument;
    double most;
  } kinds[] = {
      [STOKER_ADJUST_GRAYSCALE] = {.name = "RandomGrayscale"},
      [STOKER_ADJUST_SOLARIZE] = {"RandomSolarize", "threshold", 256},
      [STOKER_ADJUST_POSTERIZE] = {"RandomPosterize", "bits", 8},
      [STOKER_ADJUST_EQUALIZE] = {.name = "RandomEqualize"},
      [STOKER_ADJUST_AUTOCONTRAST] = {.name = "RandomAutocontrast"},
      [STOKER_ADJUST_SHARPNESS] = {"RandomAdjustSharpness", "sharpness_factor", MOST_FACTOR},
      [STOKER_ADJUST_INVERT] = {.name = "RandomInvert"}};
  if ((unsigned)adjustment >= COUNT_OF(kinds))
    return REFUSE(error, "there is no adjustment number %d", (int)adjustment);
  const char *name = kinds[adjustment].name, *argument = kinds[adjustment].argument;
  if (argument && !(amount >= 0 && amount <= kinds[adjustment].most))
    return REFUSE(error, "%s: %s must be from 0 to %g, not %g", name, argument,
                  kinds[adjustment].most, amount);
  if (adjustment == STOKER_ADJUST_POSTERIZE && amount != floor(amount))
    return REFUSE(error, "RandomPosterize: bits must be a whole number, not %g", amount);
  step added = {STEP_ADJUST, name, .probability = probability,
                .adjust = {adjustment, argument ? amount : 0}};
  return transform_append(transform, added, error);
}

static stoker_status append_policy(stoker_transform *transform, step added, stoker_filter filter,
                                   const uint8_t *fill, stoker_error *error) {
  int32_t bins = added.policy.bins;
  if (bins < 2)
    return REFUSE(error, "%s: num_magnitude_bins must be at least 2, not %d", added.name, bins);
  if (added.policy.magnitude < 0 || added.policy.magnitude >= bins)
    return REFUSE(error, "%s: magnitude must be from 0 to %d, not %d", added.name, bins - 1,
                  added.policy.magnitude);
  if (added.policy.operations < 0 || added.policy.operations > MAX_STEPS)
    return REFUSE(error, "%s: num_ops must be from 0 to %d, not %d", added.name, MAX_STEPS,
                  added.policy.operations);
  added.filter = filter;
  added.border = border_from(STOKER_BORDER_CONSTANT, fill);
  return transform_append(transform, added, error);
}

stoker_status stoker_transform_rand_augment(stoker_transform *transform, int32_t operations,
                                            int32_t magnitude, int32_t bins, stoker_filter filter,
                                            const uint8_t *fill, stoker_error *error) {
  step added = {STEP_RAND_AUGMENT, "RandAugment", .policy = {operations, magnitude, bins}};
  return append_policy(transform, added, filter, fill, error);
}

stoker_status stoker_transform_trivial_augment_wide(stoker_transform *transform, int32_t bins,
                                                    stoker_filter filter, const uint8_t *fill,
                                                    stoker_error *error) {
  step added = {STEP_TRIVIAL_AUGMENT, "TrivialAugmentWide", .policy = {1, 0, bins}};
  return append_policy(transform, added, filter, fill, error);
}

stoker_status stoker_transform_random_erasing(stoker_transform *transform, double probability,
                                              const double *scale, const double *ratio,
                                              const double *value, size_t count,
                                              stoker_error *error) {
  if (count > MAX_CHANNELS || (count && !value))
    return REFUSE(error, "RandomErasing: value must have 1 to 4 values, not %zu",
                  value ? count : 0);
  step added = {STEP_ERASING, "RandomErasing", .probability = probability,
                .erasing.count = (int)count};
  TRY(take_box_shape(&added.erasing.box, scale, ratio, &added, error));
  for (size_t channel = 0; count && channel < MAX_CHANNELS; channel++) {
    added.erasing.value[channel] = (float)value[channel % count];
    if (!isfinite(added.erasing.value[channel]))
      return REFUSE(error, "RandomErasing: value must be finite");
  }
  return transform_append(transform, added, error);
}
