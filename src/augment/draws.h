/* Random values from the distributions that the transforms need, the same on every machine. */
#ifndef STOKER_AUGMENT_DRAWS_H
#define STOKER_AUGMENT_DRAWS_H

#include <stdbool.h>

#include "augment/exact_math.h"
#include "base/random.h"

typedef struct {
  double least, most;
} range;

static inline double draw_within(random_stream *random, range range) {
  return range.least + (range.most - range.least) * random_unit(random);
}

/* From 0 to `most`. */
static inline int32_t draw_up_to(random_stream *random, int32_t most) {
  return (int32_t)random_below(random, (uint64_t)most + 1);
}

static inline bool draw_chance(random_stream *random, double probability) {
  return random_unit(random) < probability;
}

/* The log of a uniform value. */
static inline double draw_log_unit(random_stream *random) {
  return exact_log(1 - random_unit(random));
}

/* By Box and Muller's method. */
static inline double draw_normal(random_stream *random) {
  double radius = sqrt(fabs(2 * draw_log_unit(random)));
  return radius * exact_cos(360 * random_unit(random));
}

/* The log of a gamma value, by Marsaglia and Tsang's method. For a small shape, the value itself
 * could underflow. */
static inline double draw_log_gamma(random_stream *random, double shape) {
  double boost = shape < 1 ? draw_log_unit(random) / shape : 0;
  double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  for (;;) {
    double x = draw_normal(random), root = 1 + x / sqrt(9 * d), v = root * root * root;
    if (v > 0 && draw_log_unit(random) < x * x / 2 + d * (1 - v + exact_log(v)))
      return exact_log(d * v) + boost;
  }
}

/* From Beta(alpha, alpha). */
static inline double draw_beta(random_stream *random, double alpha) {
  double first = draw_log_gamma(random, alpha), second = draw_log_gamma(random, alpha);
  return 1 / (1 + exact_exp(fmax(fmin(second - first, 700), -700)));
}

#endif
