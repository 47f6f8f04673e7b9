#include "pack/spool.h"

#include <stdlib.h>
#include <unistd.h>

#include "io/io.h"

enum { WRITE_SIZE = 1 << 20 };

/* An item is a stoker_value for each field, whose `data` only says whether there is any, then the
 * key and the cause of a failure, each with its zero, and then the values' data. */
typedef struct {
  source source;
  source *stream;
  io_file file;
  byte_buffer starts; /* a uint64_t for each item, and one for the end */
} spool;

static stoker_status get_item(const source *source, uint64_t number, source_item *item,
                              stoker_error *error) {
  const spool *spool = (const void *)source;
  const uint64_t *starts = (const uint64_t *)spool->starts.data + number;
  content *whole = &item->contents[0];
  size_t size = starts[1] - starts[0], done;
  TRY(content_resize(whole, size, error));
  int failure = io_posix.read(&io_posix, spool->file, starts[0], whole->bytes.data, size, &done);
  TRY(io_status(failure || done == size ? failure : EIO, "read", "the scratch file", error));

  size_t values_size = source->field_count * sizeof *item->values;
  memcpy(item->values, whole->bytes.data, values_size);
  const char *key = (const char *)whole->bytes.data + values_size, *cause = key + strlen(key) + 1;
  memcpy(item->key, key, cause - key);
  if (*cause)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s", cause);
  const char *data = cause + 1;
  for (stoker_value *value = item->values; value < item->values + source->field_count; value++)
    if (value->data) {
      value->data = data;
      data += value->size;
    }
  return STOKER_OK;
}

static stoker_status put_item(const source_item *item, size_t field_count, const char *cause,
                              byte_buffer *to, stoker_error *error) {
  TRY(buffer_append(to, item->values, field_count * sizeof *item->values, error));
  TRY(buffer_append(to, item->key, strlen(item->key) + 1, error));
  TRY(buffer_append(to, cause, strlen(cause) + 1, error));
  for (size_t i = 0; i < field_count && !*cause; i++)
    if (item->values[i].data)
      TRY(buffer_append(to, item->values[i].data, item->values[i].size, error));
  return STOKER_OK;
}

static stoker_status copy_items(spool *spool, const source_request *request, source_item *item,
                                byte_buffer *pending, stoker_error *error) {
  source *stream = spool->stream;
  TRY(stream->rewind(stream, error));
  for (uint64_t written = 0;; spool->source.count++) {
    TRY(report_progress_if_due(request->reporter, error));
    TRY(buffer_append(&spool->starts, &(uint64_t){written + pending->size}, sizeof written, error));
    TRY(item_clear(item, stream->fields, stream->field_count, &(content){0}, error));
    stoker_error cause = {""};
    stoker_status status = stream->next(stream, item, &cause);
    if (status == STOKER_OK || status == STOKER_ERROR_SOURCE)
      TRY(put_item(item, stream->field_count, status == STOKER_OK ? "" : cause.message, pending,
                   error));
    else if (status != STOKER_END)
      return FAIL(error, status, "%s", cause.message);
    if (status == STOKER_END || pending->size >= WRITE_SIZE) {
      TRY(io_status(io_posix.append(&io_posix, spool->file, pending->data, pending->size),
                    "write the scratch file that --shuffle needs for", request->out, error));
      written += pending->size;
      pending->size = 0;
    }
    if (status == STOKER_END)
      return STOKER_OK;
  }
}

static void conclude(source *source, reporter *reporter) {
  const spool *spool = (const void *)source;
  if (spool->stream->conclude)
    spool->stream->conclude(spool->stream, reporter);
}

static void close_spool(source *source) {
  spool *spool = (void *)source;
  spool->stream->close(spool->stream);
  if (spool->file.descriptor >= 0)
    close(spool->file.descriptor);
  buffer_free(&spool->starts);
  free(spool);
}

stoker_status source_spool(source **stream, const source_request *request, stoker_error *error) {
  spool *made = calloc(1, sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  made->stream = *stream;
  made->file.descriptor = -1;
  made->source = (source){.fields = (*stream)->fields,
                          .field_count = (*stream)->field_count,
                          .skipped = (*stream)->skipped,
                          .place = (*stream)->place,
                          .get = get_item,
                          .conclude = conclude,
                          .close = close_spool};
  *stream = &made->source;
  TRY(source_open_scratch(request, &made->file.descriptor, error));
  source_item item = {0};
  byte_buffer pending = {0};
  stoker_status status = copy_items(made, request, &item, &pending, error);
  item_free(&item, made->source.field_count);
  buffer_free(&pending);
  return status;
}
