#include "loader/weights.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/random.h"

stoker_status record_weights_init(record_weights *made, const double *weights, int64_t count,
                                  stoker_error *error) {
  double largest = 0;
  for (int64_t i = 0; i < count; i++) {
    if (!(weights[i] >= 0 && isfinite(weights[i])))
      return REFUSE(error, "weights must be finite and not negative, but number %" PRId64 " is %g",
                    i, weights[i]);
    largest = MAX(largest, weights[i]);
  }
  if (count < 1 || largest == 0)
    return REFUSE(error, "at least one record must have a weight above 0");
  made->sums = calloc(count, sizeof *made->sums);
  if (!made->sums)
    return FAIL_MEMORY(error);
  made->count = count;
  double sum = 0;
  for (int64_t i = 0; i < count; i++) {
    sum += weights[i] / largest; /* so that the sum can't overflow */
    made->sums[i] = sum;
  }
  made->fingerprint = hash_bytes(made->sums, count * sizeof *made->sums, 0);
  return STOKER_OK;
}

void record_weights_free(record_weights *weights) {
  free(weights->sums);
}

int64_t record_weights_draw(const record_weights *weights, uint64_t key) {
  random_stream random = {key};
  double drawn = random_unit(&random) * weights->sums[weights->count - 1];
  int64_t low = 0, high = weights->count - 1;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (weights->sums[middle] > drawn)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}
