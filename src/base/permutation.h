/* A keyed shuffle that needs no table. Saved loader states depend on its exact values. */
#ifndef STOKER_BASE_PERMUTATION_H
#define STOKER_BASE_PERMUTATION_H

#include <stdint.h>

/* Maps 0 .. `size` - 1 onto itself, one to one. */
uint64_t permute(uint64_t key, uint64_t size, uint64_t position);

#endif
