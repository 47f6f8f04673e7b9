/* Stands before malloc and its kin for the whole test program, so for libjpeg-turbo, Jansson, the C
 * library and the rest too. Behind it is glibc's allocator, or a sanitizer's. */
#ifndef STOKER_TESTS_GUEST_FAILING_MEMORY_H
#define STOKER_TESTS_GUEST_FAILING_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

/* From now on the `nth` allocation of any thread fails, counted from 1, and with `and_later` all
 * after it. With 0, none does. Gives the allocations since the call before. */
int64_t memory_fail(int64_t nth, bool and_later);

/* How many have failed since the program began. */
int64_t memory_failures(void);

/* What these shared libraries ask for never fails. The list ends with NULL, and may be NULL. */
void memory_spare(const char *const *libraries);

/* Allocations less frees. Always 0 under a sanitizer, which allocates behind our back. There
 * LeakSanitizer looks for leaks instead. */
int64_t memory_live_blocks(void);

#endif
