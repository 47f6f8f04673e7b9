/* Keeps some of a numbered set of files open for reading. One cache keeps at most a quarter of the
 * descriptors that the process may have, and all caches together half. Each loan may hold one more.
 * Any number of threads may use a cache at once, each with one loan at a time. */
#ifndef STOKER_IO_FILE_CACHE_H
#define STOKER_IO_FILE_CACHE_H

#include "io/io.h"

typedef struct file_cache file_cache;

typedef struct {
  const io_table *io;
  io_file file;
  uint64_t size; /* when it was opened */
  size_t number;
  bool is_cached;
} file_loan;

/* NULL if memory runs out. */
file_cache *file_cache_create(const io_table *io, size_t file_count);
void file_cache_destroy(file_cache *cache);

/* Gives 0 or an errno value. A number must always come with the same path. */
int file_cache_borrow(file_cache *cache, size_t number, const char *path, file_loan *loan);

/* A file that was opened for this loan is closed again unless `keep`. */
void file_cache_return(file_cache *cache, const file_loan *loan, bool keep);

/* Makes later loans open the file afresh, in case another has taken its name. */
void file_cache_forget(file_cache *cache, size_t number);

#endif
