/* Draws records by their weights, with replacement. All zeros is no weights. */
#ifndef STOKER_LOADER_WEIGHTS_H
#define STOKER_LOADER_WEIGHTS_H

#include "base/error.h"

typedef struct {
  double *sums; /* of each weight and those before it */
  int64_t count;
  uint64_t fingerprint;
} record_weights;

/* Free it whether or not this succeeds. */
stoker_status record_weights_init(record_weights *made, const double *weights, int64_t count,
                                  stoker_error *error);
void record_weights_free(record_weights *weights);

/* Never gives a record whose weight is 0. */
int64_t record_weights_draw(const record_weights *weights, uint64_t key);

#endif
