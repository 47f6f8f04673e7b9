/* Opens a TIFF in memory with libtiff, which then neither prints nor aborts. A file must not move
 * while it is open, and a thread can have one open at a time. */
#ifndef STOKER_CODEC_FILES_TIFF_FILE_H
#define STOKER_CODEC_FILES_TIFF_FILE_H

#include <stdbool.h>
#include <tiffio.h>

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
  TIFF *tiff;
  byte_span bytes;
  uint64_t at;
  bool ran_out;
  char complaint[200]; /* the library's first since tiff_file_forgive, or empty */
} tiff_file;

stoker_status tiff_file_open(tiff_file *file, byte_span bytes, stoker_error *error);

/* Forgets what went wrong so far, such as a bad tag that the pixels don't need. */
void tiff_file_forgive(tiff_file *file);

/* Fails with the cause if a call didn't succeed, or complained as it made pixels up. */
stoker_status tiff_file_check(const tiff_file *file, bool succeeded, stoker_error *error);

/* Also after a failure to open. */
void tiff_file_close(tiff_file *file);

#endif
