/* Makes a loader's order from its options, and owns the tables that the order points to. */
#ifndef STOKER_LOADER_ORDERING_H
#define STOKER_LOADER_ORDERING_H

#include "loader/dataset.h"
#include "loader/order.h"
#include "loader/warnings.h"

/* The default, which also sets the order of blocks on several ranks. */
#define USUAL_READ_AHEAD (UINT64_C(256) << 20)

typedef struct {
  sample_order order;
  uint64_t fingerprint; /* of the records, and how they are drawn */
  record_weights weights;
  int64_t *as_stored;
} ordering;

/* `self` starts as all zeros, and must not move. Free it whether or not this succeeds. */
stoker_status ordering_init(ordering *self, const stoker_dataset *dataset,
                            const stoker_loader_options *options, stoker_error *error);
void ordering_free(ordering *self);

/* Warns if blocks are shuffled and neighbours share their class. It reads a few index pages. */
void ordering_check_classes(const ordering *self, const stoker_dataset *dataset, double timeout,
                            warning_queue *warnings);

#endif
