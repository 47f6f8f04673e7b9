/* Chooses where a loader decodes. */
#ifndef STOKER_LOADER_DECODING_H
#define STOKER_LOADER_DECODING_H

#include "loader/gpu_feed.h"
#include "loader/recipe.h"

typedef struct {
  gpu_feed *feed; /* NULL for the CPU. The caller closes it */
  stoker_error reason;
} decoding;

stoker_status decoding_check_options(const stoker_loader_options *options, stoker_error *error);

/* `chosen` starts as all zeros. */
stoker_status decoding_choose(decoding *chosen, const recipe *recipe,
                              const stoker_loader_options *options, int threads,
                              stoker_error *error);

#endif
