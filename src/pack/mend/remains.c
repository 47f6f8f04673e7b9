#include "pack/mend/remains.h"

#include <stdlib.h>

#include "format/json.h"
#include "format/manifest.h"

/* ---- Descriptions ---- */

const description *description_find(const description *list, uint64_t hash) {
  while (list && list->hash != hash)
    list = list->next;
  return list;
}

stoker_status description_add(description **list, byte_span text, const description **added,
                              stoker_error *error) {
  uint64_t hash = hash_bytes(text.data, text.size, 0);
  if ((*added = description_find(*list, hash)))
    return STOKER_OK;
  description *made = calloc(1, sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  stoker_status status = schema_from_description(text, &made->schema, error);
  if (status == STOKER_OK)
    status = buffer_append(&made->text, text.data, text.size, error);
  if (status != STOKER_OK) {
    descriptions_free(made);
    return status;
  }
  made->hash = hash;
  made->next = *list;
  *added = *list = made;
  return STOKER_OK;
}

void descriptions_free(description *list) {
  for (description *next; list; list = next) {
    next = list->next;
    schema_free(&list->schema);
    buffer_free(&list->text);
    free(list);
  }
}

/* ---- Files ---- */

/* A failure of a network may pass, so it must not cost a record. */
static stoker_status judge(const shard_file *file, int failure, stoker_error *error) {
  if (failure == EIO && !file->io->is_remote)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the disk can't read it (%s)", strerror(failure));
  return io_status(failure, "read", file->path, error);
}

stoker_status shard_file_open(shard_file *file, const io_table *io, const char *path,
                              stoker_error *error) {
  *file = (shard_file){.io = io, .path = path};
  int failure = io->open(io, path, &file->file, &file->size);
  file->is_open = !failure;
  file->is_missing = failure == ENOENT;
  return file->is_missing ? FAIL(error, STOKER_ERROR_CORRUPT, "the shard is missing")
                          : judge(file, failure, error);
}

void shard_file_close(shard_file *file) {
  if (file->is_open)
    file->io->close(file->io, file->file);
  buffer_free(&file->block);
  *file = (shard_file){0};
}

#define CUT_SHORT(error) FAIL(error, STOKER_ERROR_CORRUPT, "the shard is cut short")

stoker_status shard_file_read(void *context, uint64_t offset, void *to, size_t size,
                              stoker_error *error) {
  shard_file *file = context;
  size_t done = 0;
  TRY(judge(file, file->io->read(file->io, file->file, offset, to, size, &done), error));
  return done < size ? CUT_SHORT(error) : STOKER_OK;
}

stoker_status shard_file_block(shard_file *file, uint64_t offset, uint64_t size,
                               stoker_error *error) {
  file->block.size = 0;
  if (offset > file->size || size > file->size - offset)
    return CUT_SHORT(error);
  TRY(buffer_reserve(&file->block, size, error));
  TRY(shard_file_read(file, offset, file->block.data, size, error));
  file->block.size = size;
  return STOKER_OK;
}

/* ---- Header and footer ---- */

static stoker_status check_version(uint32_t version, stoker_error *error) {
  if (version <= FORMAT_VERSION)
    return STOKER_OK;
  describe_newer_format(version, error);
  return STOKER_ERROR_UNSUPPORTED;
}

static stoker_status read_header(shard_file *file, description **descriptions, shard_ends *ends,
                                 stoker_error *error) {
  shard_header header;
  TRY(shard_file_read(file, 0, &header, sizeof header, error));
  if (header.magic != SHARD_MAGIC || check_json_size(header.description_size, NULL) != STOKER_OK)
    return STOKER_OK;
  TRY(shard_file_block(file, 0, sizeof header + header.description_size + CHECKSUM_SIZE, error));
  if (!block_is_intact(file->block.data, file->block.size, 0))
    return STOKER_OK;
  TRY(check_version(header.version, error));
  ends->header = header;
  byte_span text = {file->block.data + sizeof header, header.description_size};
  return description_add(descriptions, text, &ends->early, error);
}

static stoker_status read_footer(shard_file *file, uint64_t end, description **descriptions,
                                 shard_ends *ends, stoker_error *error) {
  shard_footer footer;
  if (end < sizeof footer || end > file->size)
    return STOKER_OK;
  uint64_t at = end - sizeof footer;
  TRY(shard_file_read(file, at, &footer, sizeof footer, error));
  if (footer.magic != SHARD_MAGIC || !block_is_intact(&footer, sizeof footer, at))
    return STOKER_OK;
  TRY(check_version(footer.version, error));
  if (footer.records == 0 || footer.records > at / sizeof(index_row) ||
      footer.description_at > footer.index_at || footer.index_at > at)
    return STOKER_OK;
  ends->footer = footer;
  if ((ends->last = description_find(*descriptions, footer.description_hash)))
    return STOKER_OK;
  TRY(check_json_size(footer.description_size, error));
  TRY(shard_file_block(file, footer.description_at, footer.description_size, error));
  byte_span text = {file->block.data, file->block.size};
  return hash_bytes(text.data, text.size, 0) == footer.description_hash
             ? description_add(descriptions, text, &ends->last, error)
             : STOKER_OK;
}

stoker_status shard_ends_read(shard_file *file, uint64_t bytes, description **descriptions,
                              shard_ends *ends, stoker_error *error) {
  *ends = (shard_ends){0};
  stoker_status status = unless_damage(read_header(file, descriptions, ends, error));
  if (status == STOKER_OK)
    status = unless_damage(read_footer(file, bytes, descriptions, ends, error));
  if (status == STOKER_OK && !ends->footer.magic && bytes != file->size)
    status = unless_damage(read_footer(file, file->size, descriptions, ends, error));
  if (status == STOKER_ERROR_UNSUPPORTED)
    error_prepend(error, "%s: ", file->path);
  return status;
}
