#include "format/store_writer.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/directory.h"
#include "format/output_directory.h"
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
  uint64_t finished_bytes;
  /* Paths, each with its zero, of the shards that a commit has added but no manifest names yet. */
  byte_buffer orphans;
};

static const shard_entry *finished_shards(const store_writer *writer) {
  return (const shard_entry *)writer->finished.data;
}

static size_t finished_count(const store_writer *writer) {
  return writer->finished.size / sizeof(shard_entry);
}

/* NULL if memory runs out. */
static char *temporary_path(const store_writer *writer, size_t number) {
  char name[SHARD_NAME_SIZE];
  snprintf(name, sizeof name, TEMPORARY_PREFIX "%05zu", number);
  return path_join(writer->output.path, name);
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
  const manifest *base = store_writer_base(writer);
  if (!base)
    return STOKER_OK;
  writer->base_count = base->shard_count;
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
  if (!(writer->shard_path = temporary_path(writer, finished_count(writer))))
    return FAIL_MEMORY(error);
  return shard_writer_open(&writer->shard, writer->options.io, writer->shard_path,
                           finished_count(writer), description, error);
}

stoker_status store_writer_end_shard(store_writer *writer, stoker_error *error) {
  if (!writer->shard.is_open)
    return STOKER_OK;
  shard_entry entry;
  TRY(describe(writer, &writer->shard.description, error));
  TRY(shard_writer_finish(&writer->shard, &entry, error));
  writer->finished_bytes += entry.bytes;
  return buffer_append(&writer->finished, &entry, sizeof entry, error);
}

stoker_status store_writer_add(store_writer *writer, record_builder *record, stoker_error *error) {
  size_t growth = writer->options.schema->growth - writer->described_growth;
  if (writer->shard.is_open &&
      shard_writer_size_with(&writer->shard, record) + growth > writer->options.shard_size)
    TRY(store_writer_end_shard(writer, error));
  if (!writer->shard.is_open)
    TRY(begin_shard(writer, error));
  return shard_writer_add(&writer->shard, record, error);
}

uint64_t store_writer_bytes(const store_writer *writer) {
  return writer->finished_bytes + (writer->shard.is_open ? writer->shard.size : 0);
}

/* ---- The commit ---- */

static bool is_absent(const io_table *io, const char *path) {
  io_file file;
  uint64_t size;
  int failure = io->open(io, path, &file, &size);
  if (!failure)
    io->close(io, file);
  return failure == ENOENT;
}

/* A file that has the name already is the same shard, which the old data set may still need. */
static stoker_status name_shard(store_writer *writer, size_t number, stoker_error *error) {
  const io_table *io = writer->options.io;
  char name[SHARD_NAME_SIZE];
  shard_name(number, finished_shards(writer)[number].id, name);
  char *from = temporary_path(writer, number), *to = path_join(writer->output.path, name);
  stoker_status status = from && to ? STOKER_OK : FAIL_MEMORY(error);
  if (status == STOKER_OK && is_absent(io, to))
    status = buffer_append(&writer->orphans, to, strlen(to) + 1, error);
  if (status == STOKER_OK)
    status = io_status(io->rename(io, from, to), "make", to, error);
  free(from);
  free(to);
  return status;
}

static int write_synced(const io_table *io, const char *path, const byte_buffer *content) {
  io_file file;
  int failure = io->create(io, path, &file);
  if (failure)
    return failure;
  failure = io->append(io, file, content->data, content->size);
  if (!failure)
    failure = io->sync(io, file);
  int closing = io->close(io, file);
  return failure ? failure : closing;
}

static stoker_status place_manifest(store_writer *writer, const schema *schema,
                                    struct json_t *packs, stoker_error *error) {
  const io_table *io = writer->options.io;
  char *from = path_join(writer->output.path, TEMPORARY_PREFIX "manifest");
  char *to = path_join(writer->output.path, MANIFEST_NAME);
  byte_buffer text = {0};
  stoker_status status = from && to ? STOKER_OK : FAIL_MEMORY(error);
  if (status == STOKER_OK)
    status = manifest_format(schema, finished_shards(writer), finished_count(writer), packs, &text,
                             error);
  if (status == STOKER_OK)
    status = io_status(write_synced(io, from, &text), "write", from, error);
  if (status == STOKER_OK)
    status = io_status(io->rename(io, from, to), "make", to, error);
  buffer_free(&text);
  free(from);
  free(to);
  return status;
}

static stoker_status sync_directory(const output_directory *output, stoker_error *error) {
  return io_status(output->io->sync_directory(output->io, output->path), "sync", output->path,
                   error);
}

/* Makes a new directory's own name durable. */
static stoker_status sync_parent(const output_directory *output, stoker_error *error) {
  char *parent = path_join(output->path, "..");
  if (!parent)
    return FAIL_MEMORY(error);
  int failure = output->io->sync_directory(output->io, parent);
  /* A directory may let us write in it, and not open it. */
  stoker_status status = io_status(failure == EACCES ? 0 : failure, "sync", parent, error);
  free(parent);
  return status;
}

stoker_status store_writer_commit(store_writer *writer, const schema *schema, struct json_t *packs,
                                  stoker_error *error) {
  TRY(store_writer_end_shard(writer, error));
  for (size_t i = writer->base_count; i < finished_count(writer); i++)
    TRY(name_shard(writer, i, error));
  TRY(sync_directory(&writer->output, error));
  if (writer->output.is_new)
    TRY(sync_parent(&writer->output, error));
  TRY(place_manifest(writer, schema, packs, error));
  writer->orphans.size = 0;
  writer->output.is_new = false;
  /* Until this sync, a crash could bring back the old manifest, which needs the old shards. */
  TRY(sync_directory(&writer->output, error));
  output_sweep(&writer->output, finished_shards(writer), finished_count(writer));
  output_release(&writer->output);
  return STOKER_OK;
}

void store_writer_close(store_writer *writer) {
  if (!writer)
    return;
  shard_writer_free(&writer->shard);
  const char *orphans = (const char *)writer->orphans.data;
  for (size_t at = 0; at < writer->orphans.size; at += strlen(orphans + at) + 1)
    writer->options.io->remove(writer->options.io, orphans + at);
  output_release(&writer->output);
  buffer_free(&writer->orphans);
  buffer_free(&writer->finished);
  buffer_free(&writer->description);
  free(writer->shard_path);
  free(writer);
}
