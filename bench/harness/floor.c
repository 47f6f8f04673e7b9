/* What no loader of checked records can avoid: reading a sample's bytes, hashing them, and writing
 * its place in a batch. Prints samples a second, and CPU seconds a sample.
 *
 *     floor FILE file|memory READ_BYTES WRITE_BYTES BATCH_SIZE THREADS SECONDS
 *
 * With "memory", the file stands for an array: samples are copied from it, and not hashed. */
#define _GNU_SOURCE
#define XXH_INLINE_ALL
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum {
  WINDOW_BYTES = 128 << 10, /* a read that is still in the cache when it is hashed */
  BATCHES = 2,              /* one with the trainer, and one being written */
  CACHE_LINE = 64,
  HUGE_PAGE = 2 << 20,
  ARGUMENTS = 8,
};

typedef struct {
  int file;
  const uint8_t *array; /* or NULL, to read the file */
  size_t file_bytes, read_bytes, write_bytes, slots;
  double seconds;
} job;

typedef struct {
  const job *job;
  pthread_t thread;
  uint64_t state; /* takes in each hash, so that none is optimised away */
  uint8_t *window, *slots;
  size_t next_offset, samples;
} worker;

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* With its pages already there, as a running loader's are. */
static void *allocate(size_t size) {
  void *memory = aligned_alloc(HUGE_PAGE, roundup(size, HUGE_PAGE));
  if (!memory)
    err(EXIT_FAILURE, "cannot allocate %zu bytes", size);
  if (size >= HUGE_PAGE)
    (void)madvise(memory, size, MADV_HUGEPAGE); /* as NumPy asks for its arrays */
  return memset(memory, 1, size);
}

static void read_exactly(int file, uint8_t *to, size_t size, size_t offset) {
  if (pread(file, to, size, (off_t)offset) != (ssize_t)size)
    err(EXIT_FAILURE, "pread");
}

static size_t random_offset(worker *self) {
  const job *job = self->job;
  self->state = self->state * 6364136223846793005U + 1442695040888963407U; /* Knuth's generator */
  return (self->state >> 32) * (job->file_bytes - job->read_bytes) >> 32;
}

static void load_sample(worker *self, uint8_t *slot) {
  const job *job = self->job;
  size_t offset = self->next_offset;
  self->next_offset = random_offset(self);
  size_t written = 0;
  if (job->array) {
    for (size_t at = 0; at < job->read_bytes; at += CACHE_LINE)
      __builtin_prefetch(job->array + self->next_offset + at);
    written = MIN(job->read_bytes, job->write_bytes);
    memcpy(slot, job->array + offset, written);
  } else {
    for (size_t done = 0; done < job->read_bytes; done += WINDOW_BYTES) {
      size_t size = MIN(job->read_bytes - done, (size_t)WINDOW_BYTES);
      read_exactly(job->file, self->window, size, offset + done);
      self->state += XXH3_64bits(self->window, size);
    }
  }
  memset(slot + written, (uint8_t)self->state, job->write_bytes - written);
}

static void *work(void *argument) {
  worker self = *(worker *)argument; /* a copy, so that threads share no cache line */
  const job *job = self.job;
  for (double end = now(CLOCK_MONOTONIC) + job->seconds; now(CLOCK_MONOTONIC) < end;) {
    for (size_t slot = 0; slot < job->slots; slot++)
      load_sample(&self, self.slots + slot * job->write_bytes);
    self.samples += job->slots;
  }
  ((worker *)argument)->samples = self.samples;
  return NULL;
}

static void measure(const job *job, size_t threads) {
  worker *workers = allocate(threads * sizeof *workers);
  for (size_t i = 0; i < threads; i++)
    workers[i] = (worker){.job = job,
                          .state = i,
                          .window = allocate(WINDOW_BYTES),
                          .slots = allocate(job->slots * job->write_bytes)};
  double start = now(CLOCK_MONOTONIC), cpu = now(CLOCK_PROCESS_CPUTIME_ID), samples = 0;
  for (size_t i = 0; i < threads; i++)
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
      errx(EXIT_FAILURE, "cannot start a thread");
  for (size_t i = 0; i < threads; i++) {
    pthread_join(workers[i].thread, NULL);
    samples += (double)workers[i].samples;
  }
  printf("%g %g\n", samples / (now(CLOCK_MONOTONIC) - start),
         (now(CLOCK_PROCESS_CPUTIME_ID) - cpu) / samples);
  for (size_t i = 0; i < threads; i++) {
    free(workers[i].window);
    free(workers[i].slots);
  }
  free(workers);
}

static size_t positive(const char *text) {
  long value = strtol(text, NULL, 10);
  if (value <= 0)
    errx(EXIT_FAILURE, "%s is not a positive number", text);
  return (size_t)value;
}

int main(int count, char **arguments) {
  if (count != ARGUMENTS)
    errx(EXIT_FAILURE, "needs FILE file|memory READ_BYTES WRITE_BYTES BATCH_SIZE THREADS SECONDS");
  size_t threads = positive(arguments[6]);
  job job = {.file = open(arguments[1], O_RDONLY),
             .read_bytes = positive(arguments[3]),
             .write_bytes = positive(arguments[4]),
             .slots = howmany(BATCHES * positive(arguments[5]), threads),
             .seconds = strtod(arguments[7], NULL)};
  if (job.file < 0)
    err(EXIT_FAILURE, "%s", arguments[1]);
  job.file_bytes = (size_t)lseek(job.file, 0, SEEK_END);
  if (job.file_bytes < job.read_bytes)
    errx(EXIT_FAILURE, "%s is shorter than a sample", arguments[1]);
  uint8_t *array = strcmp(arguments[2], "memory") == 0 ? allocate(job.file_bytes) : NULL;
  if (array)
    read_exactly(job.file, array, job.file_bytes, 0);
  job.array = array;
  measure(&job, threads);
  free(array);
  return EXIT_SUCCESS;
}
