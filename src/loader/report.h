/* A loader's statistics, and the verdict on what limits it. */
#ifndef STOKER_LOADER_REPORT_H
#define STOKER_LOADER_REPORT_H

#include <jansson.h>

#include "loader/workers.h"

/* Times are in nanoseconds. */
typedef struct {
  int64_t batches, samples;
  int64_t created, waited;
  /* The first batch is start-up, so the verdict counts from its delivery to the latest one. */
  int64_t first_delivery, last_delivery, waited_at_first, waited_at_last;
} delivery_totals;

typedef struct {
  delivery_totals delivered;
  work_totals work;
  int64_t skipped;
  int threads, prefetch;
  size_t queue_bytes;
  const stoker_dataset *dataset;
  const sample_order *order;
  bool decodes_on_gpu;
  const char *decode_reason;
} loader_report;

/* Counts a call that waited from `asked` until now, and gave this many samples, or none. */
void count_delivery(delivery_totals *totals, int64_t asked, int32_t samples);

/* Whether the threads are stalled in reads for much of their work. */
bool waits_for_storage(const work_totals *work);

/* NULL if memory runs out. */
json_t *report_write(const loader_report *report);

#endif
