#include "format/shard_note.h"

#include <stdlib.h>

#include "base/hash.h"
#include "format/directory.h"
#include "format/shard_layout.h"

enum { LARGEST_NOTE = 1 << 30, READ_SIZE = 1 << 20, REMOTE_READ_SIZE = 8 << 20 };

/* The text and a checksum follow it. */
typedef struct {
  uint64_t bytes, records, id, file_hash;
} note_header;

static stoker_status format_note(const shard_note *note, byte_buffer *bytes, stoker_error *error) {
  note_header header = {note->entry.bytes, note->entry.records, note->entry.id, note->file_hash};
  TRY(buffer_append(bytes, &header, sizeof header, error));
  TRY(buffer_append(bytes, note->text.data, note->text.size, error));
  uint64_t checksum = hash_bytes(bytes->data, bytes->size, note->number);
  return buffer_append(bytes, &checksum, sizeof checksum, error);
}

stoker_status shard_note_write(const io_table *io, const char *directory, const shard_note *note,
                               stoker_error *error) {
  byte_buffer bytes = {0};
  char *path = temporary_path(directory, note->number, NOTE_SUFFIX);
  stoker_status status = path ? format_note(note, &bytes, error) : FAIL_MEMORY(error);
  if (status == STOKER_OK)
    status = write_synced_file(io, path, &bytes, error);
  buffer_free(&bytes);
  free(path);
  return status;
}

/* What can't be read is packed again, unless the fault is this process's or a server's, and will
 * pass. */
static stoker_status give_up(int failure, const char *path, stoker_error *error) {
  bool will_pass = failure == ENOMEM || failure == EMFILE || failure == ENFILE ||
                   failure == IO_EXPLAINED || failure == ECANCELED;
  return will_pass ? io_status(failure, "read", path, error) : STOKER_END;
}

stoker_status shard_note_read(const io_table *io, const char *directory, size_t number,
                              shard_note *note, stoker_error *error) {
  char *path = temporary_path(directory, number, NOTE_SUFFIX);
  if (!path)
    return FAIL_MEMORY(error);
  byte_buffer bytes = {0};
  note_header header;
  int failure = io_read_file(io, path, LARGEST_NOTE, &bytes);
  bool is_intact = !failure && bytes.size >= sizeof header + CHECKSUM_SIZE &&
                   block_is_intact(bytes.data, bytes.size, number);
  stoker_status status = is_intact ? STOKER_OK : give_up(failure, path, error);
  free(path);
  if (!is_intact) {
    buffer_free(&bytes);
    return status;
  }
  memcpy(&header, bytes.data, sizeof header);
  bytes.size -= sizeof header + CHECKSUM_SIZE;
  memmove(bytes.data, bytes.data + sizeof header, bytes.size);
  *note = (shard_note){number,
                       {.bytes = header.bytes, .records = header.records, .id = header.id},
                       header.file_hash,
                       bytes};
  return STOKER_OK;
}

/* ---- Checking the shard ---- */

typedef struct {
  const io_table *io;
  char *path;
  io_file file;
  bool is_trusted;
  hash_stream *hash;
  byte_buffer *bytes;
  note_progress progress;
  void *context;
} checker;

static stoker_status read_part(checker *checker, uint64_t offset, size_t size,
                               stoker_error *error) {
  byte_buffer *bytes = checker->bytes;
  bytes->size = 0;
  TRY(buffer_reserve(bytes, size, error));
  int failure =
      checker->io->read(checker->io, checker->file, offset, bytes->data, size, &bytes->size);
  return failure || bytes->size < size ? give_up(failure, checker->path, error) : STOKER_OK;
}

static stoker_status check_content(checker *checker, const shard_note *note, uint64_t size,
                                   stoker_error *error) {
  shard_footer footer;
  if (size != note->entry.bytes || size < sizeof footer)
    return STOKER_END;
  size_t step = checker->io->is_remote ? REMOTE_READ_SIZE : READ_SIZE;
  for (uint64_t at = 0; !checker->is_trusted && at < size; at += step) {
    TRY(checker->progress(checker->context, error));
    TRY(read_part(checker, at, MIN(size - at, step), error));
    hash_stream_add(checker->hash, checker->bytes->data, checker->bytes->size);
  }
  TRY(read_part(checker, size - sizeof footer, sizeof footer, error));
  memcpy(&footer, checker->bytes->data, sizeof footer);
  if ((!checker->is_trusted && hash_stream_value(checker->hash) != note->file_hash) ||
      footer.id != note->entry.id || footer.description_at > size ||
      footer.description_size > size - footer.description_at)
    return STOKER_END;
  return read_part(checker, footer.description_at, footer.description_size, error);
}

static stoker_status check_file(checker *checker, const char *directory, const shard_note *note,
                                stoker_error *error) {
  const io_table *io = checker->io;
  if (!(checker->path = temporary_path(directory, note->number, "")))
    return FAIL_MEMORY(error);
  if (file_is_absent(io, checker->path)) {
    free(checker->path);
    if (!(checker->path = named_shard_path(directory, note->number, note->entry.id)))
      return FAIL_MEMORY(error);
  }
  uint64_t size;
  int failure = io->open(io, checker->path, &checker->file, &size);
  if (failure)
    return give_up(failure, checker->path, error);
  stoker_status status = check_content(checker, note, size, error);
  io->close(io, checker->file);
  return status;
}

stoker_status shard_note_check(const io_table *io, const char *directory, const shard_note *note,
                               bool is_trusted, byte_buffer *description, note_progress progress,
                               void *context, stoker_error *error) {
  checker checker = {.io = io,
                     .is_trusted = is_trusted,
                     .hash = hash_stream_create(),
                     .bytes = description,
                     .progress = progress,
                     .context = context};
  stoker_status status =
      checker.hash ? check_file(&checker, directory, note, error) : FAIL_MEMORY(error);
  hash_stream_destroy(checker.hash);
  free(checker.path);
  return status;
}
