#include "format/store_writer.h"

#include <stdlib.h>

#include "format/directory.h"
#include "format/leftovers.h"
#include "format/shard_writer.h"

struct store_writer {
  store_writer_options options;
  output_directory output;
  byte_buffer description;
  size_t described_growth; /* the schema's, when the description was made */
  shard_writer shard;
  char *shard_path;
  byte_buffer finished; /* a shard_entry for each shard */
  size_t base_count;    /* the first of them are those of the data set that is appended to */
  size_t resumed_end;   /* those before this may have their real names already */
  size_t named_end;     /* and those before this do */
  uint64_t finished_bytes;
};

static const shard_entry *finished_shards(const store_writer *writer) {
  return (const shard_entry *)writer->finished.data;
}

static size_t finished_count(const store_writer *writer) {
  return writer->finished.size / sizeof(shard_entry);
}

char *store_writer_next_path(const store_writer *writer) {
  return temporary_path(writer->output.path, finished_count(writer), "");
}

const output_directory *store_writer_output(const store_writer *writer) {
  return &writer->output;
}

const manifest *store_writer_base(const store_writer *writer) {
  const manifest *base = &writer->output.displaced;
  return writer->options.append && base->json ? base : NULL;
}

static stoker_status claim(store_writer *writer, const char *path, stoker_error *error) {
  const store_writer_options *options = &writer->options;
  output_mode mode = options->append      ? OUTPUT_APPEND
                     : options->overwrite ? OUTPUT_REPLACE
                                          : OUTPUT_NEW;
  TRY(output_claim(&writer->output, options->io, path, mode, error));
  writer->output.keeps_shards = options->keeps_shards;
  if (!options->keeps_shards)
    TRY(leftovers_clear(&writer->output, 0, 0, error));
  const manifest *base = store_writer_base(writer);
  if (!base)
    return STOKER_OK;
  writer->named_end = writer->base_count = base->shard_count;
  return buffer_append(&writer->finished, base->shards, base->shard_count * sizeof *base->shards,
                       error);
}

stoker_status store_writer_open(const char *path, const store_writer_options *options,
                                store_writer **opened, stoker_error *error) {
  *opened = NULL;
  store_writer *writer = calloc(1, sizeof *writer);
  if (!writer)
    return FAIL_MEMORY(error);
  writer->options = *options;
  stoker_status status = claim(writer, path, error);
  if (status == STOKER_OK)
    *opened = writer;
  else
    store_writer_close(writer);
  return status;
}

/* ---- Real names ---- */

/* The note lets any later run remove the shard, if no manifest comes to name it. A file that has
 * the name already is the same shard, which an old data set may still need. */
static stoker_status note_if_new(store_writer *writer, size_t number, stoker_error *error) {
  const io_table *io = writer->options.io;
  shard_note note = {.number = number, .entry = finished_shards(writer)[number]};
  char *path = named_shard_path(writer->output.path, number, note.entry.id);
  if (!path)
    return FAIL_MEMORY(error);
  bool is_new = file_is_absent(io, path);
  free(path);
  return is_new ? shard_note_write(io, writer->output.path, &note, error) : STOKER_OK;
}

static stoker_status name_shard(store_writer *writer, size_t number, stoker_error *error) {
  const io_table *io = writer->options.io;
  char *from = temporary_path(writer->output.path, number, "");
  char *to = named_shard_path(writer->output.path, number, finished_shards(writer)[number].id);
  int failure = from && to ? io->rename(io, from, to) : ENOMEM;
  bool was_named = failure == ENOENT && number < writer->resumed_end && !file_is_absent(io, to);
  stoker_status status =
      to ? io_status(was_named ? 0 : failure, "make", to, error) : FAIL_MEMORY(error);
  free(from);
  free(to);
  return status;
}

/* Shards that are kept have their notes already. */
static stoker_status name_shards(store_writer *writer, stoker_error *error) {
  if (!writer->options.keeps_shards) {
    for (size_t i = writer->named_end; i < finished_count(writer); i++)
      TRY(note_if_new(writer, i, error));
    /* A server's table keeps the order by itself. */
    if (!writer->options.io->is_remote)
      TRY(output_sync(&writer->output, error));
  }
  for (; writer->named_end < finished_count(writer); writer->named_end++)
    TRY(name_shard(writer, writer->named_end, error));
  return STOKER_OK;
}

static stoker_status send_shard(store_writer *writer, stoker_error *error) {
  TRY(name_shards(writer, error));
  return output_sync(&writer->output, error);
}

/* ---- Shards ---- */

static stoker_status describe(store_writer *writer, byte_span *description, stoker_error *error) {
  writer->description.size = 0;
  writer->described_growth = writer->options.schema->growth;
  TRY(schema_describe(writer->options.schema, &writer->description, error));
  *description = (byte_span){writer->description.data, writer->description.size};
  return STOKER_OK;
}

static stoker_status begin_shard(store_writer *writer, stoker_error *error) {
  byte_span description;
  TRY(describe(writer, &description, error));
  free(writer->shard_path);
  if (!(writer->shard_path = store_writer_next_path(writer)))
    return FAIL_MEMORY(error);
  return shard_writer_open(&writer->shard, writer->options.io, writer->shard_path,
                           finished_count(writer), description, error);
}

static stoker_status add_entry(store_writer *writer, const shard_entry *entry,
                               stoker_error *error) {
  shard_entry nameless = *entry;
  nameless.name = NULL;
  writer->finished_bytes += entry->bytes;
  return buffer_append(&writer->finished, &nameless, sizeof nameless, error);
}

static stoker_status send_if_remote(store_writer *writer, stoker_error *error) {
  return writer->options.io->is_remote ? send_shard(writer, error) : STOKER_OK;
}

stoker_status store_writer_adopt(store_writer *writer, const shard_entry *entry,
                                 stoker_error *error) {
  TRY(add_entry(writer, entry, error));
  return send_if_remote(writer, error);
}

static stoker_status finish_shard(store_writer *writer, stoker_error *error) {
  if (!writer->shard.is_open)
    return STOKER_OK;
  shard_entry entry;
  TRY(describe(writer, &writer->shard.description, error));
  TRY(shard_writer_finish(&writer->shard, &entry, error));
  return add_entry(writer, &entry, error);
}

static stoker_status end_shard(store_writer *writer, stoker_error *error) {
  TRY(finish_shard(writer, error));
  return send_if_remote(writer, error);
}

bool store_writer_is_full(const store_writer *writer, const record_builder *record) {
  size_t growth = writer->options.schema->growth - writer->described_growth;
  return writer->shard.is_open &&
         shard_writer_size_with(&writer->shard, record) + growth > writer->options.shard_size;
}

stoker_status store_writer_add(store_writer *writer, record_builder *record, stoker_error *error) {
  if (store_writer_is_full(writer, record))
    TRY(end_shard(writer, error));
  if (!writer->shard.is_open)
    TRY(begin_shard(writer, error));
  return shard_writer_add(&writer->shard, record, error);
}

uint64_t store_writer_bytes(const store_writer *writer) {
  return writer->finished_bytes + (writer->shard.is_open ? writer->shard.size : 0);
}

/* ---- Shards that outlast the writer ---- */

stoker_status store_writer_keep_shard(store_writer *writer, const byte_buffer *text,
                                      stoker_error *error) {
  TRY(finish_shard(writer, error));
  size_t number = finished_count(writer) - 1;
  shard_note note = {number, finished_shards(writer)[number], hash_stream_value(writer->shard.id),
                     *text};
  TRY(shard_note_write(writer->options.io, writer->output.path, &note, error));
  return writer->options.io->is_remote ? send_shard(writer, error)
                                       : output_sync(&writer->output, error);
}

stoker_status store_writer_resume(store_writer *writer, const shard_note *notes, size_t count,
                                  stoker_error *error) {
  writer->resumed_end = writer->base_count + count;
  TRY(leftovers_clear(&writer->output, writer->base_count, writer->resumed_end, error));
  for (size_t i = 0; i < count; i++)
    TRY(add_entry(writer, &notes[i].entry, error));
  if (writer->options.io->is_remote)
    writer->named_end = writer->resumed_end;
  return STOKER_OK;
}

void store_writer_stop_keeping(store_writer *writer) {
  writer->output.keeps_shards = false;
}

/* ---- The commit ---- */

static stoker_status write_manifest(store_writer *writer, const schema *schema,
                                    struct json_t *packs, stoker_error *error) {
  char *path = path_join(writer->output.path, TEMPORARY_MANIFEST_NAME);
  byte_buffer text = {0};
  stoker_status status = path ? manifest_format(schema, finished_shards(writer),
                                                finished_count(writer), packs, &text, error)
                              : FAIL_MEMORY(error);
  if (status == STOKER_OK)
    status = write_synced_file(writer->options.io, path, &text, error);
  buffer_free(&text);
  free(path);
  return status;
}

stoker_status store_writer_prepare(store_writer *writer, const schema *schema, struct json_t *packs,
                                   stoker_error *error) {
  TRY(end_shard(writer, error));
  if (writer->options.io->is_remote)
    TRY(leftovers_find_shards(&writer->output, finished_shards(writer), writer->base_count,
                              finished_count(writer), error));
  TRY(write_manifest(writer, schema, packs, error));
  TRY(name_shards(writer, error));
  return output_sync(&writer->output, error);
}

stoker_status store_writer_publish(store_writer *writer, stoker_error *error) {
  output_directory *output = &writer->output;
  char *from = path_join(output->path, TEMPORARY_MANIFEST_NAME);
  char *to = path_join(output->path, MANIFEST_NAME);
  stoker_status status =
      from && to ? io_status(output->io->rename(output->io, from, to), "make", to, error)
                 : FAIL_MEMORY(error);
  /* NFS can report the failure of a rename that it has made. */
  if (status == STOKER_ERROR_IO && file_is_absent(output->io, from))
    output->is_committed = true;
  free(from);
  free(to);
  TRY(status);
  output->is_committed = true;
  output->is_new = false;
  return output_sync(output, error);
}

void store_writer_finish(store_writer *writer) {
  if (writer->output.may_sweep)
    leftovers_remove_shards(&writer->output, finished_shards(writer), finished_count(writer));
  store_writer_stop_keeping(writer);
  output_release(&writer->output);
}

stoker_status store_writer_commit(store_writer *writer, const schema *schema, struct json_t *packs,
                                  stoker_error *error) {
  TRY(store_writer_prepare(writer, schema, packs, error));
  TRY(store_writer_publish(writer, error));
  store_writer_finish(writer);
  return STOKER_OK;
}

void store_writer_close(store_writer *writer) {
  if (!writer)
    return;
  shard_writer_free(&writer->shard);
  output_release(&writer->output);
  buffer_free(&writer->finished);
  buffer_free(&writer->description);
  free(writer->shard_path);
  free(writer);
}
