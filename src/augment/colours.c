#include "augment/colours.h"

#include "augment/geometry.h"

static bool has_colour(const plan *plan) {
  return plan_last(plan)->channels >= RGB_CHANNELS;
}

static void add_tone(plan *plan, tone_kind kind, double amount) {
  plan_append(plan, OP_TONE)->tone = (plan_tone){kind, (float)amount};
}

void colours_jitter(plan *plan, int which, double amount) {
  if (plan->input.is_mask || (which != JITTER_HUE && amount == 1))
    return;
  if (which == JITTER_BRIGHTNESS || which == JITTER_CONTRAST)
    add_tone(plan, which == JITTER_BRIGHTNESS ? TONE_BRIGHTNESS : TONE_CONTRAST, amount);
  else if (which == JITTER_SATURATION && has_colour(plan))
    plan_append(plan, OP_SATURATE)->factor = (float)amount;
  else if (has_colour(plan))
    plan_append(plan, OP_HUE)->turn = (int32_t)(amount * 255);
}

void colours_gray(plan *plan, int channels) {
  if (!plan->input.is_mask && (has_colour(plan) || channels != plan_last(plan)->channels))
    plan_append(plan, OP_GRAY)->channels = channels;
}

void colours_adjust(plan *plan, stoker_adjustment adjustment, double amount) {
  if (plan->input.is_mask)
    return;
  switch (adjustment) {
  case STOKER_ADJUST_GRAYSCALE:
    colours_gray(plan, plan_last(plan)->channels);
    break;
  case STOKER_ADJUST_SOLARIZE:
    add_tone(plan, TONE_SOLARIZE, ceil(amount));
    break;
  case STOKER_ADJUST_INVERT:
    add_tone(plan, TONE_SOLARIZE, 0);
    break;
  case STOKER_ADJUST_POSTERIZE:
    if (amount < 8)
      add_tone(plan, TONE_POSTERIZE, amount);
    break;
  case STOKER_ADJUST_EQUALIZE:
    add_tone(plan, TONE_EQUALIZE, 0);
    break;
  case STOKER_ADJUST_AUTOCONTRAST:
    add_tone(plan, TONE_AUTOCONTRAST, 0);
    break;
  case STOKER_ADJUST_SHARPNESS:
    if (amount != 1)
      plan_append(plan, OP_SHARPEN)->factor = (float)amount;
    break;
  }
}

void colours_blur(plan *plan, int32_t across, int32_t down, double sigma) {
  /* Beyond this many sigmas, all the weights would round to 0. */
  enum { SIGMAS = 5 };
  int32_t reach = (int32_t)fmin(SIGMAS * sigma, BLUR_MOST_REACH);
  if (!plan->input.is_mask && reach && (across || down))
    plan_append(plan, OP_BLUR)->blur =
        (plan_blur){MIN(across, reach), MIN(down, reach), exact_exp(-0.5 / sigma / sigma)};
}

void colours_erase(plan *plan, const stoker_transform *transform, const step *step, rect box,
                   uint64_t key) {
  if (plan->input.is_mask || !box.width || !box.height)
    return;
  plan_erasing *erasing = &plan_append(plan, OP_ERASE)->erasing;
  *erasing = (plan_erasing){box, key, .noisy = !step->erasing.count, .scaled = step->after_scaling};
  for (int channel = 0; channel < MAX_CHANNELS; channel++) {
    float value = step->erasing.value[channel], spread = 1;
    for (int i = step->normalizations_before;
         step->after_scaling && i < transform->normalization_count; i++) {
      const normalization *later = &transform->normalizations[i];
      value = (value - later->mean[channel]) / later->std[channel];
      spread /= later->std[channel];
    }
    erasing->value[channel] = value;
    erasing->spread[channel] = spread;
  }
}
