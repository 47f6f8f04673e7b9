/* Affine maps from an output's coordinates to its input's. Both count from the image's corner, so a
 * pixel's centre is at a half. Angles are in degrees. */
#ifndef STOKER_AUGMENT_AFFINE_H
#define STOKER_AUGMENT_AFFINE_H

#include "augment/exact_math.h"

typedef struct {
  double x, y;
} point;

typedef struct {
  point across, down, origin;
} affine;

static inline point affine_apply(const affine *map, point at) {
  return (point){map->across.x * at.x + map->down.x * at.y + map->origin.x,
                 map->across.y * at.x + map->down.y * at.y + map->origin.y};
}

/* Undoes a shear by two angles, a clockwise turn and a scaling, with the origin in place. */
static inline affine affine_distortion(double angle, double scale, point shear) {
  double sine = exact_sin(angle), cosine = exact_cos(angle), a = cosine, c = sine;
  if (shear.y != 0) {
    a = exact_cos(angle - shear.y) / exact_cos(shear.y);
    c = exact_sin(angle - shear.y) / exact_cos(shear.y);
  }
  double slope = shear.x != 0 ? exact_sin(shear.x) / exact_cos(shear.x) : 0;
  return (affine){.across = {(cosine - c * slope) / scale, -c / scale},
                  .down = {(sine + a * slope) / scale, a / scale}};
}

/* Makes a map that keeps the origin in place keep `centre` instead, and then shift the image. */
static inline affine affine_about(affine map, point centre, point shift) {
  map.origin = centre;
  map.origin = affine_apply(&map, (point){-centre.x - shift.x, -centre.y - shift.y});
  return map;
}

/* Turns the image anticlockwise. */
static inline affine affine_rotation(double angle, point centre) {
  return affine_about(affine_distortion(-angle, 1, (point){0, 0}), centre, (point){0, 0});
}

/* The size that Pillow gives a rotation's output, so that it holds the whole image. */
static inline point affine_bounds(const affine *map, point size) {
  point least = map->origin, most = map->origin;
  for (int corner = 1; corner < 4; corner++) {
    point at = affine_apply(map, (point){corner & 1 ? size.x : 0, corner & 2 ? size.y : 0});
    least = (point){fmin(least.x, at.x), fmin(least.y, at.y)};
    most = (point){fmax(most.x, at.x), fmax(most.y, at.y)};
  }
  return (point){ceil(most.x) - floor(least.x), ceil(most.y) - floor(least.y)};
}

#endif
