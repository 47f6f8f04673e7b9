#include "failing_memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#define REPLACEMENT __attribute__((visibility("default")))

/* Both allocators answer to a second name. Looking them up with dlsym would allocate. */
#define BEHIND(result, name, ...)                                                                  \
  result glibc_##name(__VA_ARGS__) __asm__("__libc_" #name);                                       \
  result sanitizer_##name(__VA_ARGS__) __asm__("__interceptor_" #name) __attribute__((weak))
#define NEXT(name) (sanitizer_##name ? sanitizer_##name : glibc_##name)

BEHIND(void *, malloc, size_t);
BEHIND(void *, calloc, size_t, size_t);
BEHIND(void *, realloc, void *, size_t);
BEHIND(void *, memalign, size_t, size_t);
BEHIND(void, free, void *);

static _Atomic int64_t calls, first_failure, last_failure, failures, live_blocks;
static const char *const *_Atomic spared;
static _Thread_local bool is_exempt;

int64_t memory_fail(int64_t nth, bool and_later) {
  last_failure = 0;
  int64_t counted = atomic_exchange(&calls, 0);
  first_failure = nth;
  last_failure = nth && and_later ? INT64_MAX : nth;
  return counted;
}

int64_t memory_failures(void) {
  return failures;
}

int64_t memory_live_blocks(void) {
  return sanitizer_malloc ? 0 : live_blocks;
}

void memory_spare(const char *const *libraries) {
  spared = libraries;
}

static bool is_spared(const void *caller) {
  Dl_info found;
  for (const char *const *name = spared; name && *name; name++)
    if (dladdr(caller, &found) && strstr(found.dli_fname, *name))
      return true;
  return false;
}

#define CALLER __builtin_return_address(0)

static bool fails(const void *caller) {
  if (is_exempt)
    return false;
  int64_t call = ++calls;
  if (call > last_failure || call < first_failure || is_spared(caller))
    return false;
  failures++;
  errno = ENOMEM;
  return true;
}

static void *count(void *block) {
  live_blocks += block != NULL;
  return block;
}

REPLACEMENT void *malloc(size_t size) {
  return fails(CALLER) ? NULL : count(NEXT(malloc)(size));
}

REPLACEMENT void *calloc(size_t items, size_t size) {
  return fails(CALLER) ? NULL : count(NEXT(calloc)(items, size));
}

REPLACEMENT void *aligned_alloc(size_t alignment, size_t size) {
  return fails(CALLER) ? NULL : count(NEXT(memalign)(alignment, size));
}

REPLACEMENT void *memalign(size_t alignment, size_t size) {
  return aligned_alloc(alignment, size);
}

REPLACEMENT int posix_memalign(void **block, size_t alignment, size_t size) {
  void *made = aligned_alloc(alignment, size);
  if (made)
    *block = made;
  return made ? 0 : ENOMEM;
}

REPLACEMENT void free(void *block) {
  live_blocks -= block != NULL;
  NEXT(free)(block);
}

REPLACEMENT void *realloc(void *block, size_t size) {
  if (!block)
    return fails(CALLER) ? NULL : count(NEXT(malloc)(size));
  if (!size) {
    free(block);
    return NULL;
  }
  return fails(CALLER) ? NULL : NEXT(realloc)(block, size);
}

/* A sanitizer calls this for each new thread, and aborts if it fails. */
REPLACEMENT int describe_thread(pthread_t thread,
                                pthread_attr_t *attributes) __asm__("pthread_getattr_np");

int describe_thread(pthread_t thread, pthread_attr_t *attributes) {
  is_exempt = true;
  int (*next)(pthread_t, pthread_attr_t *) = dlsym(RTLD_NEXT, "pthread_getattr_np");
  int failure = next(thread, attributes);
  is_exempt = false;
  return failure;
}
