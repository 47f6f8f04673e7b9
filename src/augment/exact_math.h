/* exp and log from arithmetic alone. libm's differ in the last bit between machines, and then so
 * could a crop. These are good to about 15 digits, and the same everywhere. */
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

#endif
