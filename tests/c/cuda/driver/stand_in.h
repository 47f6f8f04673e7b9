/* The controls of a stand-in for libcuda.so.1, for tests in C or through ctypes.
 *
 * Its streams do their work as late as CUDA's rules allow: only when the host waits for it, or for
 * something that depends on it. So a missing wait gives wrong bytes every time. Device addresses
 * can't be read on the host. What the real driver would refuse, or crash on, is a violation.
 * A launch runs the kernels' own code, built for the host, thread by thread.
 * Streams are numbers, as in DLPack: 1 and 2 are the default streams of the thread's current GPU,
 * or of GPU 0. Everything is safe from any thread. */
#ifndef STOKER_TESTS_STAND_IN_H
#define STOKER_TESTS_STAND_IN_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

/* ---- Playing the trainer ---- */

/* A `blocking` stream synchronises with the legacy default stream. */
intptr_t stand_in_stream_create(int device, int blocking);
void stand_in_stream_destroy(intptr_t stream);

/* Queues a copy out of device or pinned memory. */
void stand_in_queue_read(intptr_t stream, void *to, const void *from, size_t size);

/* Does the stream's work, and only what that depends on. */
void stand_in_synchronize(intptr_t stream);

void stand_in_set_capturing(intptr_t stream, int capturing);

/* Makes a GPU's primary context current on this thread, or none with -1. */
void stand_in_set_current(int device);

/* ---- Faults ---- */

/* There are 2 at first, and can be no more. */
void stand_in_set_devices(int count);

/* The most bytes of each kind that can be allocated at once. */
void stand_in_limit_memory(size_t device_bytes, size_t pinned_bytes);

/* The `nth` call from now, counting from 1, gives `result`. If it is one that undoes something (a
 * free, a destroy, a pop), it still does so. */
void stand_in_fail_call(long nth, int result);

/* A GPU that is slow: between a call with 1 and this thread's with 0, waits for events don't end.
 */
void stand_in_stall(int stalled);

typedef enum {
  STAND_IN_KERNELS_RUN,
  STAND_IN_KERNELS_SKIP,  /* launches and copies do nothing: for timing the host */
  STAND_IN_KERNELS_ERR,   /* each step leaves out its first pixel */
  STAND_IN_KERNELS_REFUSE /* no module loads, as on a GPU that is too old */
} stand_in_kernels;

void stand_in_set_kernels(stand_in_kernels wanted);

/* From now on every call gives CUDA_ERROR_DEINITIALIZED, as at exit. */
void stand_in_shut_down(void);

/* Back to the first state, freeing whatever is left. */
void stand_in_reset(void);

/* ---- Evidence ---- */

/* The first violation, or NULL. */
const char *stand_in_violation(void);

/* The allocations, events, streams and holds on contexts that the driver's calls made. */
long stand_in_live_objects(void);

/* The calls so far of a function, by its documented name ("cuMemFree"), or of all with NULL. */
long stand_in_calls(const char *name);

size_t stand_in_device_bytes(void);
size_t stand_in_pinned_bytes(void);

/* This thread's current GPU (or -1), and whether its capture mode is relaxed. */
int stand_in_current(void);
int stand_in_is_relaxed(void);

#pragma GCC visibility pop

#endif
