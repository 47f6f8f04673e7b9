/* stoker_writer: a data set from records that the caller hands over one by one. */
#include <jansson.h>
#include <stdlib.h>

#include "pack/destination.h"
#include "pack/options.h"
#include "pack/record_maker.h"
#include "pack/reporter.h"
#include "pack/rerun.h"

typedef enum { WRITER_OPEN, WRITER_FAILED, WRITER_COMMITTED } writer_state;

struct stoker_writer {
  writer_state state;
  stoker_pack_options options; /* for its numbers and callbacks, as the text is the caller's */
  reporter reporter;
  const io_table *io;
  destination destination;
  record_maker maker;
  int64_t shrunk;
  uint16_t peak;
};

static stoker_status set_up(stoker_writer *writer, const char *out, const stoker_field *fields,
                            size_t field_count, const stoker_pack_options *given,
                            stoker_error *error) {
  destination *destination = &writer->destination;
  TRY(pack_options_read(given, &writer->options, error));
  if (writer->options.labels || writer->options.masks)
    return REFUSE(error, "labels and masks name files to go with a folder of images. Give these "
                         "records theirs as fields.");
  if (writer->options.part)
    return REFUSE(error, "a writer can't divide its records into parts. Give each writer its "
                         "share, and join the data sets with stoker_merge.");
  writer->maker = (record_maker){.schema = &destination->schema,
                                 .shrinking = shrink_options_of(&writer->options)};
  TRY(io_connect_output(out, NULL, &writer->io, error));
  TRY(destination_open(destination, writer->io, out, fields, field_count, &writer->options, false,
                       error));
  return numbering_add(&destination->numbering, &destination->schema, error);
}

stoker_status stoker_writer_open(const char *out, const stoker_field *fields, size_t field_count,
                                 const stoker_pack_options *options, stoker_writer **writer,
                                 stoker_error *error) {
  if (writer)
    *writer = NULL;
  if (!out || !*out || !writer)
    return REFUSE(error, "stoker_writer_open needs a path, and a place for the writer");
  stoker_writer *made = calloc(1, sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  made->reporter = (reporter){.options = &made->options, .counts.total = -1};
  report_while_waiting(&made->reporter);
  stoker_status status =
      report_end_waiting(set_up(made, out, fields, field_count, options, error), error);
  if (status == STOKER_OK)
    *writer = made;
  else
    stoker_writer_close(made);
  return status;
}

static stoker_status check_usable(const stoker_writer *writer, stoker_error *error) {
  if (!writer)
    return REFUSE(error, "the writer is NULL");
  if (writer->state == WRITER_COMMITTED)
    return REFUSE(error, "the writer has committed, and can only be closed");
  if (writer->state == WRITER_FAILED)
    return FAIL(error, STOKER_ERROR_IO,
                "an earlier write failed, so the writer can only be closed");
  return STOKER_OK;
}

stoker_status stoker_writer_add(stoker_writer *writer, const char *key, const stoker_value *values,
                                stoker_error *error) {
  TRY(check_usable(writer, error));
  if (!key || !values)
    return REFUSE(error, "stoker_writer_add needs a key, and a value for each field");
  record_maker *maker = &writer->maker;
  stoker_status status = record_make(maker, key, values, error);
  if (status == STOKER_OK)
    status = destination_number(&writer->destination, &maker->record, &maker->names, error);
  report_while_waiting(&writer->reporter);
  if (status == STOKER_OK)
    status = store_writer_add(writer->destination.writer, &maker->record, error);
  status = report_end_waiting(status, error);
  if (status == STOKER_ERROR_SOURCE || status == STOKER_ERROR_ARGUMENT) {
    error_prepend(error, "\"%s\": ", key);
  } else if (status != STOKER_OK) {
    writer->state = WRITER_FAILED;
  } else {
    writer->reporter.counts.packed++;
    writer->shrunk += maker->notes.was_shrunk;
    writer->peak = MAX(writer->peak, maker->notes.peak);
  }
  return status;
}

stoker_status stoker_writer_commit(stoker_writer *writer, stoker_error *error) {
  TRY(check_usable(writer, error));
  if (writer->reporter.counts.packed == 0)
    return REFUSE(error, "there is nothing to commit. Add at least one record first.");
  json_t *run = json_object();
  stoker_status status = run_set_counts(run, writer->reporter.counts.packed, writer->shrunk, error);
  report_while_waiting(&writer->reporter);
  if (status == STOKER_OK)
    status = destination_prepare(&writer->destination, run, error);
  if (status == STOKER_OK)
    status = store_writer_publish(writer->destination.writer, error);
  json_decref(run);
  writer->state = status == STOKER_OK ? WRITER_COMMITTED : WRITER_FAILED;
  if (status == STOKER_OK)
    store_writer_finish(writer->destination.writer);
  TRY(report_end_waiting(status, error));
  report_peak(&writer->reporter, writer->peak);
  stoker_pack_progress *counts = &writer->reporter.counts;
  counts->total = counts->packed;
  counts->stored_bytes = (int64_t)store_writer_bytes(writer->destination.writer);
  if (writer->options.done)
    writer->options.done(writer->options.context, "", counts);
  return STOKER_OK;
}

void stoker_writer_close(stoker_writer *writer) {
  if (!writer)
    return;
  report_while_waiting(&writer->reporter);
  destination_close(&writer->destination);
  report_end_waiting(STOKER_OK, NULL);
  io_release(writer->io);
  record_maker_free(&writer->maker);
  free(writer);
}
