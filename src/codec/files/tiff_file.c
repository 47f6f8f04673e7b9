#include "codec/files/tiff_file.h"

#include <pthread.h>
#include <stdio.h>

#define TIFF_4_5 20221213

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t size) {
  tiff_file *file = handle;
  size_t at = MIN(file->at, file->bytes.size), count = MIN((size_t)size, file->bytes.size - at);
  memcpy(to, file->bytes.data + at, count);
  file->at += count;
  file->ran_out |= count < (size_t)size;
  return (tmsize_t)count;
}

static tmsize_t write_nothing(thandle_t handle, void *from, tmsize_t size) {
  (void)handle;
  (void)from;
  (void)size;
  return -1;
}

static toff_t size_of(thandle_t handle) {
  return ((tiff_file *)handle)->bytes.size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
  tiff_file *file = handle;
  file->at = offset + (whence == SEEK_CUR ? file->at : whence == SEEK_END ? file->bytes.size : 0);
  return file->at;
}

static int close_nothing(thandle_t handle) {
  (void)handle;
  return 0;
}

static int on_error(TIFF *tiff, void *context, const char *module, const char *format,
                    va_list arguments) {
  (void)tiff;
  (void)module;
  tiff_file *file = context;
  if (file && !file->complaint[0])
    vsnprintf(file->complaint, sizeof file->complaint, format, arguments);
  return 1;
}

/* These two decoders only warn when they make pixels up. */
static int on_warning(TIFF *tiff, void *context, const char *module, const char *format,
                      va_list arguments) {
  if (module && (strcmp(module, "JPEGLib") == 0 || strncmp(module, "Fax", 3) == 0))
    on_error(tiff, context, module, format, arguments);
  return 1;
}

#if TIFFLIB_VERSION >= TIFF_4_5

static stoker_status open_quietly(tiff_file *file, stoker_error *error) {
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  if (!options)
    return FAIL_MEMORY(error);
  TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
  TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
  file->tiff = TIFFClientOpenExt("file", "rm", file, read_bytes, write_nothing, seek, close_nothing,
                                 size_of, NULL, NULL, options);
  TIFFOpenOptionsFree(options);
  return STOKER_OK;
}

static void end_listening(void) {}

#else /* Handlers are the whole process's, so what isn't ours goes on to the former ones. */

static _Thread_local tiff_file *open_file;
static TIFFErrorHandler former_on_error, former_on_warning;

static void on_any_error(const char *module, const char *format, va_list arguments) {
  if (open_file)
    on_error(NULL, open_file, module, format, arguments);
  else if (former_on_error)
    former_on_error(module, format, arguments);
}

static void on_any_warning(const char *module, const char *format, va_list arguments) {
  if (open_file)
    on_warning(NULL, open_file, module, format, arguments);
  else if (former_on_warning)
    former_on_warning(module, format, arguments);
}

static void set_handlers(void) {
  former_on_error = TIFFSetErrorHandler(on_any_error);
  former_on_warning = TIFFSetWarningHandler(on_any_warning);
}

static stoker_status open_quietly(tiff_file *file, stoker_error *error) {
  (void)error;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_handlers);
  open_file = file;
  file->tiff = TIFFClientOpen("file", "rm", file, read_bytes, write_nothing, seek, close_nothing,
                              size_of, NULL, NULL);
  return STOKER_OK;
}

static void end_listening(void) {
  open_file = NULL;
}

#endif

stoker_status tiff_file_open(tiff_file *file, byte_span bytes, stoker_error *error) {
  *file = (tiff_file){.bytes = bytes};
  TRY(open_quietly(file, error));
  /* A tag that is cut off, such as the palette, is only warned of, and changes the pixels. */
  return file->tiff && !file->ran_out ? STOKER_OK : tiff_file_check(file, false, error);
}

void tiff_file_forgive(tiff_file *file) {
  file->complaint[0] = '\0';
}

stoker_status tiff_file_check(const tiff_file *file, bool succeeded, stoker_error *error) {
  if (succeeded && !file->complaint[0])
    return STOKER_OK;
  if (file->ran_out)
    return FAIL(error, STOKER_ERROR_SOURCE, "the TIFF is truncated");
  return FAIL(error, STOKER_ERROR_SOURCE, "the TIFF can't be decoded (%s)",
              file->complaint[0] ? file->complaint : "malformed");
}

void tiff_file_close(tiff_file *file) {
  if (file->tiff)
    TIFFClose(file->tiff);
  end_listening();
}
