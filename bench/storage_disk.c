/* Preloaded, this makes each pread of a .shard file take the time that a hard disk would. The disk
 * has one arm and no cache: reads queue for it, and one that doesn't start where the last ended
 * pays for a seek. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SEEK_NANOSECONDS = 8000000, BYTES_PER_SECOND = 120000000, NANOSECONDS = 1000000000 };

static pthread_mutex_t arm = PTHREAD_MUTEX_INITIALIZER; /* guards the rest */
static ino_t last_file;
static off64_t last_end;
static int64_t free_at, seeks;

static bool is_shard(int descriptor) {
  char link[64], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".shard");
}

/* Gives the time at which the read ends. */
static int64_t join_queue(ino_t file, off64_t offset, size_t size) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  int64_t asked = now.tv_sec * NANOSECONDS + now.tv_nsec;
  pthread_mutex_lock(&arm);
  bool moves = file != last_file || offset != last_end;
  seeks += moves;
  last_file = file;
  last_end = offset + (off64_t)size;
  free_at = (free_at > asked ? free_at : asked) + (moves ? SEEK_NANOSECONDS : 0) +
            (int64_t)size * NANOSECONDS / BYTES_PER_SECOND;
  int64_t end = free_at;
  pthread_mutex_unlock(&arm);
  return end;
}

int64_t disk_seeks(void) {
  pthread_mutex_lock(&arm);
  int64_t count = seeks;
  pthread_mutex_unlock(&arm);
  return count;
}

ssize_t pread64(int descriptor, void *to, size_t size, off64_t offset) {
  ssize_t (*real)(int, void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pread64");
  struct stat file;
  if (!is_shard(descriptor) || fstat(descriptor, &file))
    return real(descriptor, to, size, offset);
  int64_t end = join_queue(file.st_ino, offset, size);
  ssize_t done = real(descriptor, to, size, offset);
  struct timespec until = {end / NANOSECONDS, end % NANOSECONDS};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
    continue;
  return done;
}
