#include "pack/containers/volume.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/io.h"
#include "pack/containers/expansion.h"
#include "pack/containers/stream.h"

enum { COPY_SIZE = 1 << 20 };

/* The shelf owns `text` from now on. NULL stands for memory that ran out. */
static stoker_status keep_text(shelf *shelf, char *text, stoker_error *error) {
  if (text && buffer_append(&shelf->texts, &text, sizeof text, error) == STOKER_OK)
    return STOKER_OK;
  free(text);
  return FAIL_MEMORY(error);
}

stoker_status shelf_add_file(shelf *shelf, const char *path, size_t name_at, uint64_t size,
                             stoker_error *error) {
  char *label = strdup(path);
  TRY(keep_text(shelf, label, error));
  shelf->source_size += size;
  volume file = {.label = label,
                 .name = label + name_at,
                 .file = label,
                 .remote = remote_files_find(shelf->request->remote, path),
                 .size = size};
  return buffer_append(&shelf->volumes, &file, sizeof file, error);
}

stoker_status shelf_share(shelf *members, const shelf *archives, stoker_error *error) {
  members->source_size = archives->source_size;
  members->expanded = archives->expanded;
  if (!archives->has_scratch)
    return STOKER_OK;
  members->scratch = fcntl(archives->scratch, F_DUPFD_CLOEXEC, 0);
  members->scratch_size = archives->scratch_size;
  members->has_scratch = members->scratch >= 0;
  return io_status(members->has_scratch ? 0 : errno, "open", archives->request->path, error);
}

stoker_status shelf_add_member(shelf *shelf, volume member, const char *path, stoker_error *error) {
  TRY(keep_text(shelf, member.label = path_join(member.label, path), error));
  if (member.file) {
    char *file = strdup(member.file);
    TRY(keep_text(shelf, file, error));
    member.file = file;
  }
  member.name = member.label + strlen(member.label) - strlen(path);
  member.scratch = shelf->scratch;
  return buffer_append(&shelf->volumes, &member, sizeof member, error);
}

stoker_status volume_check_expansion(const volume *volume, uint64_t expanded, uint64_t compressed,
                                     stoker_error *error) {
  stoker_status status = check_expansion(expanded, compressed, STOKER_ERROR_UNSUPPORTED, error);
  if (status != STOKER_OK)
    error_prepend(error, "%s: ", volume->label);
  return status;
}

stoker_status shelf_count_expansion(shelf *shelf, const volume *archive, uint64_t size,
                                    stoker_error *error) {
  shelf->expanded += size;
  return volume_check_expansion(archive, shelf->expanded, shelf->source_size, error);
}

static stoker_status append_to_scratch(shelf *shelf, byte_span bytes, stoker_error *error) {
  int failure =
      io_posix.append(&io_posix, (io_file){.descriptor = shelf->scratch}, bytes.data, bytes.size);
  shelf->scratch_size += bytes.size;
  return io_status(failure, "decompress the source to a scratch file beside", shelf->request->out,
                   error);
}

static stoker_status copy_to_scratch(shelf *shelf, const volume *volume, stream *from,
                                     byte_buffer *block, stoker_error *error) {
  TRY(buffer_reserve(block, COPY_SIZE, error));
  for (size_t done = COPY_SIZE; done == COPY_SIZE;) {
    TRY(report_progress_if_due(shelf->request->reporter, error));
    TRY(stream_read(from, block->data, COPY_SIZE, &done, error));
    TRY(shelf_count_expansion(shelf, volume, done, error));
    TRY(append_to_scratch(shelf, (byte_span){block->data, done}, error));
  }
  return STOKER_OK;
}

stoker_status shelf_inflate(shelf *shelf, volume *volume, stoker_error *error) {
  if (volume->packing == PACKING_NONE)
    return STOKER_OK;
  if (!shelf->has_scratch)
    TRY(source_open_scratch(shelf->request, &shelf->scratch, error));
  shelf->has_scratch = true;
  uint64_t start = shelf->scratch_size;
  stream *from;
  TRY(stream_open(volume, &from, error));
  byte_buffer block = {0};
  stoker_status status = copy_to_scratch(shelf, volume, from, &block, error);
  buffer_free(&block);
  stream_close(from);
  TRY(status);
  volume->file = NULL;
  volume->remote = NULL;
  volume->scratch = shelf->scratch;
  volume->start = start;
  volume->size = shelf->scratch_size - start;
  volume->packing = PACKING_NONE;
  return STOKER_OK;
}

bool shelf_has_remote(const shelf *shelf) {
  for (size_t i = 0; i < shelf_count(shelf); i++)
    if (shelf_volumes(shelf)[i].remote)
      return true;
  return false;
}

static int compare_names(const void *first, const void *second) {
  return strcmp(((const volume *)first)->name, ((const volume *)second)->name);
}

void shelf_sort(shelf *shelf) {
  if (shelf_count(shelf))
    qsort(shelf_volumes(shelf), shelf_count(shelf), sizeof(volume), compare_names);
}

shelf shelf_move(shelf *from) {
  shelf moved = *from;
  *from = (shelf){.request = moved.request};
  return moved;
}

void shelf_free(shelf *shelf) {
  for (size_t i = 0; i < shelf->texts.size / sizeof(char *); i++)
    free(((char **)shelf->texts.data)[i]);
  buffer_free(&shelf->texts);
  buffer_free(&shelf->volumes);
  if (shelf->has_scratch)
    close(shelf->scratch);
  shelf->has_scratch = false;
}

const char *volume_file_name(const volume *volume) {
  const char *slash = strrchr(volume->name, '/');
  return slash ? slash + 1 : volume->name;
}

void describe_damage(stoker_error *error, const volume *volume, uint64_t offset, const char *cause,
                     ...) {
  stoker_error detail;
  va_list arguments;
  va_start(arguments, cause);
  vsnprintf(detail.message, sizeof detail.message, cause, arguments);
  va_end(arguments);
  bool was_compressed = volume->packing != PACKING_NONE || !volume->file;
  error_write(error, " is damaged at byte %" PRIu64 "%s: %s. Download or copy it again.", offset,
              was_compressed ? " of its decompressed content" : "", detail.message);
  error_prepend(error, "%s", volume->label);
}
