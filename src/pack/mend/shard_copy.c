#include "pack/mend/shard_copy.h"

enum { PIECE_SIZE = 1 << 20 };

typedef struct {
  shard_reader *shard;
  const io_table *io; /* NULL if no copy is wanted */
  const char *path;
  reporter *reporter;
  io_file file;
  hash_stream *id;
  byte_buffer piece;
  key_page keys;
} copier;

static stoker_status blamed(const copier *copier, stoker_status status, stoker_error *error) {
  return status == STOKER_OK ? status : shard_blame(copier->shard, status, error);
}

static stoker_status write_out(copier *copier, const void *data, size_t size, stoker_error *error) {
  const io_table *io = copier->io;
  return io_status(io ? io->append(io, copier->file, data, size) : 0, "write", copier->path, error);
}

static stoker_status copy_range(copier *copier, uint64_t from, uint64_t to, stoker_error *error) {
  byte_buffer *piece = &copier->piece;
  for (uint64_t at = from; at < to; at += piece->size) {
    TRY(blamed(copier, shard_read_buffer(copier->shard, at, MIN(to - at, PIECE_SIZE), piece, error),
               error));
    hash_stream_add(copier->id, piece->data, piece->size);
    TRY(write_out(copier, piece->data, piece->size, error));
    TRY(report_progress_if_due(copier->reporter, error));
  }
  return STOKER_OK;
}

/* The id covers all that comes before the pages. */
static stoker_status check_copied(copier *copier, stoker_error *error) {
  const shard_footer *footer = shard_footer_of(copier->shard);
  if (hash_stream_value(copier->id) != footer->id)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's content doesn't match its id");
  TRY(buffer_reserve(&copier->piece, index_size(PAGE_RECORDS, footer->row_size), error));
  for (uint64_t page = 0; page < page_count(footer->records); page++) {
    key_page_place place;
    TRY(shard_read_index_page(copier->shard, page, copier->piece.data, error));
    memcpy(&place, copier->piece.data, sizeof place);
    TRY(shard_read_key_page(copier->shard, page, place, &copier->keys, error));
  }
  return STOKER_OK;
}

static stoker_status copy(copier *copier, stoker_error *error) {
  if (!(copier->id = hash_stream_create()))
    return FAIL_MEMORY(error);
  const shard_footer *footer = shard_footer_of(copier->shard);
  uint64_t pages_at = footer->description_at + footer->description_size;
  TRY(copy_range(copier, 0, pages_at, error));
  TRY(blamed(copier, check_copied(copier, error), error));
  TRY(copy_range(copier, pages_at, copier->shard->entry->bytes - sizeof *footer, error));
  return write_out(copier, footer, sizeof *footer, error); /* the one that was checked */
}

static void free_copier(copier *copier) {
  hash_stream_destroy(copier->id);
  buffer_free(&copier->piece);
  buffer_free(&copier->keys.bytes);
}

stoker_status shard_check_whole(shard_reader *shard, reporter *reporter, stoker_error *error) {
  copier copier = {.shard = shard, .reporter = reporter};
  TRY(blamed(&copier, shard_load(shard, error), error));
  stoker_status status = copy(&copier, error);
  free_copier(&copier);
  return status;
}

stoker_status shard_link_or_copy(shard_reader *shard, const io_table *io, const char *path,
                                 reporter *reporter, bool *was_copied, stoker_error *error) {
  copier copier = {.shard = shard, .io = io, .path = path, .reporter = reporter};
  TRY(blamed(&copier, shard_load(shard, error), error));
  *was_copied = false;
  if (io->copy && io->copy(io, shard->path, shard->entry->bytes, path) == 0)
    return STOKER_OK;
  *was_copied = !io->link || path_is_url(shard->path) || io->link(io, shard->path, path) != 0;
  /* A link is synced too, since whatever brought the part here may not have done that. */
  uint64_t size;
  TRY(io_status(*was_copied ? io->create(io, path, &copier.file)
                            : io->open(io, path, &copier.file, &size),
                "make", path, error));
  stoker_status status = *was_copied ? copy(&copier, error) : STOKER_OK;
  if (status == STOKER_OK)
    status = io_status(io->sync(io, copier.file), "sync", path, error);
  int failure = io->close(io, copier.file);
  free_copier(&copier);
  return status == STOKER_OK ? io_status(failure, "close", path, error) : status;
}
