/* stoker_writer: a data set from images that the caller hands over one by one. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/store_writer.h"
#include "pack/image_record.h"
#include "pack/options.h"

typedef enum { WRITER_OPEN, WRITER_FAILED, WRITER_COMMITTED } writer_state;

struct stoker_writer {
  writer_state state;
  stoker_store how;
  schema schema;
  store_writer *store;
  image_encoder *encoder;
  record_builder record;
  uint64_t records;
};

static stoker_status set_up(stoker_writer *writer, const char *out, const char *const *classes,
                            size_t class_count, const stoker_pack_options *given,
                            stoker_error *error) {
  stoker_pack_options options;
  TRY(pack_options_read(given, &options, error));
  writer->how = options.store;
  TRY(schema_for_folder(classes, class_count, &writer->schema, error));
  if (!(writer->encoder = image_encoder_create()))
    return FAIL_MEMORY(error);
  store_writer_options storing = {&io_posix, &writer->schema, options.shard_size,
                                  options.overwrite};
  return store_writer_open(out, &storing, &writer->store, error);
}

stoker_status stoker_writer_open(const char *out, const char *const *classes, size_t class_count,
                                 const stoker_pack_options *options, stoker_writer **writer,
                                 stoker_error *error) {
  if (writer)
    *writer = NULL;
  if (!out || !*out || !writer || (class_count && !classes))
    return FAIL(error, STOKER_ERROR_ARGUMENT,
                "stoker_writer_open needs a path, the classes that it is told of, and a place for "
                "the writer");
  stoker_writer *made = calloc(1, sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  stoker_status status = set_up(made, out, classes, class_count, options, error);
  if (status == STOKER_OK)
    *writer = made;
  else
    stoker_writer_close(made);
  return status;
}

static stoker_status check_usable(const stoker_writer *writer, stoker_error *error) {
  if (!writer)
    return FAIL(error, STOKER_ERROR_ARGUMENT, "the writer is NULL");
  if (writer->state == WRITER_COMMITTED)
    return FAIL(error, STOKER_ERROR_ARGUMENT, "the writer has committed, and can only be closed");
  if (writer->state == WRITER_FAILED)
    return FAIL(error, STOKER_ERROR_IO,
                "an earlier write failed, so the writer can only be closed");
  return STOKER_OK;
}

stoker_status stoker_writer_add(stoker_writer *writer, const char *key, const void *image,
                                size_t size, int64_t label, stoker_error *error) {
  TRY(check_usable(writer, error));
  if (!key || (size && !image))
    return FAIL(error, STOKER_ERROR_ARGUMENT, "stoker_writer_add needs a key and an image");
  size_t class_count = writer->schema.fields[FOLDER_LABEL_FIELD].class_count;
  labelled_image labelled = {key, {image, size}, label};
  stoker_status status =
      label >= -1 && label < (int64_t)class_count
          ? image_record_build(writer->encoder, &labelled, writer->how, &writer->record, error)
          : FAIL(error, STOKER_ERROR_ARGUMENT,
                 "its label is %" PRId64 ", but there are %zu classes. Use -1 for none.", label,
                 class_count);
  if (status != STOKER_OK) {
    error_prepend(error, "\"%s\": ", key);
    return status;
  }
  status = store_writer_add(writer->store, &writer->record, error);
  writer->records += status == STOKER_OK;
  writer->state = status == STOKER_OK ? WRITER_OPEN : WRITER_FAILED;
  return status;
}

stoker_status stoker_writer_commit(stoker_writer *writer, stoker_error *error) {
  TRY(check_usable(writer, error));
  if (writer->records == 0)
    return FAIL(error, STOKER_ERROR_ARGUMENT,
                "there is nothing to commit. Add at least one image first.");
  stoker_status status = store_writer_commit(writer->store, NULL, error);
  writer->state = status == STOKER_OK ? WRITER_COMMITTED : WRITER_FAILED;
  return status;
}

void stoker_writer_close(stoker_writer *writer) {
  if (!writer)
    return;
  store_writer_close(writer->store);
  image_encoder_destroy(writer->encoder);
  record_builder_free(&writer->record);
  schema_free(&writer->schema);
  free(writer);
}
