/* exp, log, sin and cos from arithmetic alone. libm's differ in the last bit between machines, and
 * then so could a crop. These are good to about 15 digits, and the same everywhere. */
#ifndef STOKER_AUGMENT_EXACT_MATH_H
#define STOKER_AUGMENT_EXACT_MATH_H

#include <math.h>

static inline double exact_exp(double x) {
  double twos = rint(x / M_LN2), rest = x - twos * M_LN2, sum = 1;
  for (int n = 13; n > 0; n--)
    sum = 1 + sum * rest * (1.0 / n);
  return ldexp(sum, (int)twos);
}

/* For a finite x above 0. */
static inline double exact_log(double x) {
  int twos;
  double fraction = 2 * frexp(x, &twos), z = (fraction - 1) / (fraction + 1), sum = 0;
  for (int n = 35; n > 0; n -= 2)
    sum = sum * z * z + 1.0 / n;
  return 2 * z * sum + (twos - 1) * M_LN2;
}

/* Of a finite angle in degrees, plus some right angles. Right angles give exactly 0 and 1. */
static inline double exact_sin_turned(double degrees, int quarters) {
  degrees = fmod(degrees, 360);
  double nearest = rint(degrees / 90), x = (degrees - 90 * nearest) * (M_PI / 180), sum = 1;
  quarters += (int)nearest;
  for (int n = 17 - (quarters & 1); n > 1; n -= 2)
    sum = 1 - sum * (x * x * (1.0 / (n * (n - 1))));
  return (quarters & 1 ? sum : sum * x) * (quarters & 2 ? -1 : 1);
}

static inline double exact_sin(double degrees) {
  return exact_sin_turned(degrees, 0);
}

static inline double exact_cos(double degrees) {
  return exact_sin_turned(degrees, 1);
}

#endif
