/* Runs a piece of work again and again, with another allocation failing each time. */
#ifndef STOKER_TESTS_GUEST_SWEEP_H
#define STOKER_TESTS_GUEST_SWEEP_H

#include "fixtures.h"

typedef struct {
  const char *name;
  /* Stops at the first failure, frees all, and mixes whatever it was given into `digest`. */
  stoker_status (*run)(const void *context, uint64_t *digest);
  const void *context;
  /* The folder that it makes, or NULL. After a failure, running again must complete that. */
  const char *out;
  int64_t trials; /* spread over the allocations. STOKER_CASES=1000000 tries them all */
} swept_work;

/* Fails the test unless each run gives STOKER_ERROR_MEMORY or the undisturbed result, and leaves no
 * memory or descriptor behind. It fails one allocation, and then also all that follow it. */
void sweep_allocations(swept_work work);

/* The entries of a folder such as /proc/self/fd. */
int count_entries(const char *folder);

#endif
