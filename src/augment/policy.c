#include "augment/policy.h"

#include "augment/colours.h"
#include "augment/geometry.h"

typedef enum {
  IDENTITY,
  SHEAR_X,
  SHEAR_Y,
  TRANSLATE_X,
  TRANSLATE_Y,
  ROTATE,
  BRIGHTNESS,
  COLOUR,
  CONTRAST,
  SHARPNESS,
  POSTERIZE,
  SOLARIZE,
  AUTOCONTRAST,
  EQUALIZE
} operation;

/* The magnitudes of the last bin. */
typedef struct {
  double shear, degrees, factor, dropped_bits;
  point shift;
} strengths;

typedef struct {
  int32_t bin, bins;
  double sign;
} level;

/* In floats and from the nearer end, as torch.linspace has it, since shifts are rounded down. */
static double between(double first, double last, level level) {
  float step = ((float)last - (float)first) / (float)(level.bins - 1);
  return level.bin < level.bins / 2 ? (float)first + step * (float)level.bin
                                    : (float)last - step * (float)(level.bins - 1 - level.bin);
}

static double signed_up_to(double most, level level) {
  return level.sign * between(0, most, level);
}

static affine warp_for(operation chosen, const strengths *most, level level, point size) {
  affine map = {.across = {1, 0}, .down = {0, 1}};
  if (chosen == SHEAR_X)
    map.down.x = signed_up_to(most->shear, level);
  else if (chosen == SHEAR_Y)
    map.across.y = signed_up_to(most->shear, level);
  else if (chosen == TRANSLATE_X)
    map.origin.x = -trunc(signed_up_to(most->shift.x, level));
  else if (chosen == TRANSLATE_Y)
    map.origin.y = -trunc(signed_up_to(most->shift.y, level));
  else
    map = affine_rotation(signed_up_to(most->degrees, level), (point){size.x / 2, size.y / 2});
  return map;
}

static void recolour(plan *plan, operation chosen, const strengths *most, level level) {
  double factor = 1 + signed_up_to(most->factor, level);
  switch (chosen) {
  case BRIGHTNESS:
    colours_jitter(plan, JITTER_BRIGHTNESS, factor);
    break;
  case COLOUR:
    colours_jitter(plan, JITTER_SATURATION, factor);
    break;
  case CONTRAST:
    colours_jitter(plan, JITTER_CONTRAST, factor);
    break;
  case SHARPNESS:
    colours_adjust(plan, STOKER_ADJUST_SHARPNESS, factor);
    break;
  case POSTERIZE:
    colours_adjust(plan, STOKER_ADJUST_POSTERIZE,
                   8 - rintf((float)level.bin / (float)((level.bins - 1) / most->dropped_bits)));
    break;
  case SOLARIZE:
    colours_adjust(plan, STOKER_ADJUST_SOLARIZE, between(255, 0, level));
    break;
  default:
    colours_adjust(plan, chosen == EQUALIZE ? STOKER_ADJUST_EQUALIZE : STOKER_ADJUST_AUTOCONTRAST,
                   0);
  }
}

void policy_draw(plan *plan, const step *step, random_stream *random) {
  point size = plan_size(plan);
  bool wide = step->kind == STEP_TRIVIAL_AUGMENT;
  const strengths most =
      wide ? (strengths){0.99, 135, 0.99, 6, {32, 32}}
           : (strengths){0.3, 30, 0.9, 4, {150.0 / 331 * size.x, 150.0 / 331 * size.y}};
  for (int32_t i = 0; i < step->policy.operations; i++) {
    operation chosen = draw_up_to(random, EQUALIZE);
    level level = {.bins = step->policy.bins};
    level.bin = wide ? draw_up_to(random, level.bins - 1) : step->policy.magnitude;
    level.sign = draw_chance(random, 0.5) ? -1 : 1;
    if (chosen > ROTATE)
      recolour(plan, chosen, &most, level);
    else if (chosen != IDENTITY)
      geometry_warp(plan, warp_for(chosen, &most, level, size), size, step->filter, step->border);
  }
}
