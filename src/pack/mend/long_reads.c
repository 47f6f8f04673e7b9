#include "pack/mend/long_reads.h"

#include <stdlib.h>

/* A local run stays in the processor's cache. A remote one is worth a request's wait. */
enum { LOCAL_RUN = 256 << 10, REMOTE_RUN = 8 << 20 };

typedef struct {
  io_file inner;
  uint64_t size;
  uint64_t failed_from, failed_to; /* the last run that couldn't be read */
} long_file;

static const io_table *inner_of(const io_table *io) {
  return ((const long_reads *)io)->inner;
}

static int open_file(const io_table *io, const char *path, io_file *file, uint64_t *size) {
  long_file *own = calloc(1, sizeof *own);
  int failure = own ? inner_of(io)->open(inner_of(io), path, &own->inner, size) : ENOMEM;
  if (failure) {
    free(own);
    return failure;
  }
  own->size = *size;
  file->pointer = own;
  return 0;
}

static int close_file(const io_table *io, io_file file) {
  long_reads *reads = (long_reads *)io;
  long_file *own = file.pointer;
  for (read_run *run = reads->runs; run < reads->runs + RUNS_HELD; run++)
    if (run->file == own)
      run->file = NULL;
  int failure = reads->inner->close(reads->inner, own->inner);
  free(own);
  return failure;
}

/* The run that holds `offset`, or else the one that ends there, or else the least recently used. */
static read_run *choose_run(long_reads *reads, const long_file *file, uint64_t offset) {
  read_run *ending = NULL, *oldest = reads->runs;
  for (read_run *run = reads->runs; run < reads->runs + RUNS_HELD; run++) {
    if (run->file == file && offset - run->offset < run->bytes.size)
      return run;
    if (run->file == file && offset - run->offset == run->bytes.size)
      ending = run;
    if (run->last_use < oldest->last_use)
      oldest = run;
  }
  return ending ? ending : oldest;
}

static int fill(const io_table *inner, read_run *run, long_file *file, uint64_t offset,
                size_t size) {
  *run = (read_run){.offset = offset, .bytes = run->bytes};
  run->bytes.size = 0;
  if (buffer_reserve(&run->bytes, size, NULL) != STOKER_OK)
    return ENOMEM;
  int failure = inner->read(inner, file->inner, offset, run->bytes.data, size, &run->bytes.size);
  run->file = failure ? NULL : file;
  return failure;
}

/* Gives the first bytes of a read, or none at the file's end. */
static int read_some(long_reads *reads, long_file *file, uint64_t offset, uint8_t *to, size_t size,
                     size_t *done) {
  const io_table *inner = reads->inner;
  read_run *run = choose_run(reads, file, offset);
  if (run->file != file || offset - run->offset >= run->bytes.size) {
    size_t length = inner->is_remote ? REMOTE_RUN : LOCAL_RUN;
    length = offset < file->size ? MIN(length, file->size - offset) : 0;
    if (size >= length || (offset >= file->failed_from && offset < file->failed_to))
      return inner->read(inner, file->inner, offset, to, size, done);
    int failure = fill(inner, run, file, offset, length);
    /* A bad sector must cost only the reads that touch it. */
    if (failure == EIO && !inner->is_remote) {
      file->failed_from = offset;
      file->failed_to = offset + length;
      return inner->read(inner, file->inner, offset, to, size, done);
    }
    if (failure)
      return failure;
  }
  run->last_use = ++reads->uses;
  *done = MIN(size, run->bytes.size - (offset - run->offset));
  memcpy(to, run->bytes.data + (offset - run->offset), *done);
  return 0;
}

static int read_file(const io_table *io, io_file file, uint64_t offset, void *to, size_t size,
                     size_t *done) {
  for (*done = 0; *done < size;) {
    size_t count = 0;
    int failure = read_some((long_reads *)io, file.pointer, offset + *done, (uint8_t *)to + *done,
                            size - *done, &count);
    if (failure || count == 0)
      return failure;
    *done += count;
  }
  return 0;
}

static int list(const io_table *io, const char *directory,
                int (*visit)(void *context, const char *name), void *context) {
  return inner_of(io)->list(inner_of(io), directory, visit, context);
}

void long_reads_init(long_reads *reads, const io_table *inner) {
  *reads = (long_reads){.inner = inner,
                        .table = {.open = open_file,
                                  .read = read_file,
                                  .close = close_file,
                                  .list = list,
                                  .is_remote = inner->is_remote}};
}

void long_reads_free(long_reads *reads) {
  for (size_t i = 0; i < RUNS_HELD; i++)
    buffer_free(&reads->runs[i].bytes);
}
