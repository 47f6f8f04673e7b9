#include "format/shard_writer.h"

#include "format/shard_layout.h"

/* Small parts are gathered into one write, and large ones are not worth the copy. Starting the disk
 * on each WRITEBACK_SIZE leaves little for the sync at the shard's end to wait for. */
enum { LARGE_PART = 64 << 10, GATHERED_SIZE = 256 << 10, WRITEBACK_SIZE = 8 << 20 };

static stoker_status write_out(shard_writer *writer, const void *data, size_t size,
                               stoker_error *error) {
  int failure = size ? writer->io->append(writer->io, writer->file, data, size) : 0;
  return io_status(failure, "write", writer->path, error);
}

static stoker_status flush(shard_writer *writer, stoker_error *error) {
  TRY(write_out(writer, writer->pending.data, writer->pending.size, error));
  writer->pending.size = 0;
  uint64_t end = writer->size / WRITEBACK_SIZE * WRITEBACK_SIZE;
  if (end > writer->writeback_end) {
    writer->io->will_sync(writer->io, writer->file, writer->writeback_end,
                          end - writer->writeback_end);
    writer->writeback_end = end;
  }
  return STOKER_OK;
}

static stoker_status emit(shard_writer *writer, const void *data, size_t size,
                          stoker_error *error) {
  if (size >= LARGE_PART || writer->pending.size >= GATHERED_SIZE)
    TRY(flush(writer, error));
  hash_stream_add(writer->id, data, size);
  writer->size += size;
  return size >= LARGE_PART ? write_out(writer, data, size, error)
                            : buffer_append(&writer->pending, data, size, error);
}

/* Emits two parts as one block, and then the block's checksum. */
static stoker_status emit_block(shard_writer *writer, byte_span first, byte_span second,
                                uint64_t seed, stoker_error *error) {
  byte_buffer block = {0};
  stoker_status status = buffer_reserve(&block, first.size + second.size + CHECKSUM_SIZE, error);
  if (status != STOKER_OK)
    return status;
  memcpy(block.data, first.data, first.size);
  if (second.size)
    memcpy(block.data + first.size, second.data, second.size);
  size_t size = first.size + second.size;
  store_u64(block.data + size, hash_bytes(block.data, size, seed));
  status = emit(writer, block.data, size + CHECKSUM_SIZE, error);
  buffer_free(&block);
  return status;
}

stoker_status shard_writer_open(shard_writer *writer, const io_table *io, const char *path,
                                uint32_t number, byte_span description, stoker_error *error) {
  shard_writer_free(writer);
  *writer = (shard_writer){.io = io, .path = path, .number = number, .description = description};
  if (!(writer->id = hash_stream_create()))
    return FAIL_MEMORY(error);
  TRY(io_status(io->create(io, path, &writer->file), "create", path, error));
  writer->is_open = true;
  return STOKER_OK;
}

static stoker_status emit_header(shard_writer *writer, const record_builder *first,
                                 stoker_error *error) {
  writer->salt = (uint32_t)hash_bytes(first->head.data, first->head.size, writer->number);
  writer->row_size = sizeof(index_row) + first->columns_size;
  shard_header header = {SHARD_MAGIC, FORMAT_VERSION, writer->salt, writer->number,
                         writer->description.size};
  return emit_block(writer, (byte_span){(const uint8_t *)&header, sizeof header},
                    writer->description, 0, error);
}

stoker_status shard_writer_add(shard_writer *writer, record_builder *record, stoker_error *error) {
  if (writer->records == 0)
    TRY(emit_header(writer, record, error));
  TRY(record_seal(record, writer->salt, writer->size, error));
  const byte_buffer *head = &record->head;
  index_row row = {writer->size, record_size(record), head->size,
                   load_u64(head->data + head->size - CHECKSUM_SIZE)};
  TRY(buffer_append(&writer->rows, &row, sizeof row, error));
  TRY(buffer_append(&writer->rows, record_columns(record), record->columns_size, error));

  byte_span key = record_built_key(record);
  uint16_t key_size = key.size;
  TRY(buffer_append(&writer->keys, &key_size, sizeof key_size, error));
  TRY(buffer_append(&writer->keys, key.data, key.size, error));

  writer->records++;
  TRY(emit(writer, head->data, head->size, error));
  return emit(writer, record->body.data, record->body.size, error);
}

uint64_t shard_writer_size_with(const shard_writer *writer, const record_builder *record) {
  uint64_t records = writer->records + 1;
  uint64_t keys_size = writer->keys.size + KEY_LENGTH_SIZE + record_built_key(record).size +
                       page_count(records) * CHECKSUM_SIZE;
  return writer->size + record_size(record) + writer->description.size + keys_size +
         index_size(records, writer->row_size) + sizeof(shard_footer);
}

/* The keys of a page, which start at `start`. */
static byte_span page_keys(const shard_writer *writer, uint64_t page, const uint8_t *start) {
  size_t size = 0;
  for (size_t i = 0; i < records_in_page(writer->records, page); i++)
    size += KEY_LENGTH_SIZE + load_u16(start + size);
  return (byte_span){start, size};
}

static stoker_status emit_key_pages(shard_writer *writer, uint64_t id, stoker_error *error) {
  byte_span keys = {writer->keys.data, 0};
  for (uint64_t page = 0; page < page_count(writer->records); page++) {
    keys = page_keys(writer, page, keys.data + keys.size);
    TRY(emit_block(writer, keys, (byte_span){0}, id + writer->size, error));
  }
  return STOKER_OK;
}

static stoker_status emit_index_pages(shard_writer *writer, uint64_t id, uint64_t keys_at,
                                      stoker_error *error) {
  byte_span keys = {writer->keys.data, 0};
  key_page_place place = {keys_at, 0};
  for (uint64_t page = 0; page < page_count(writer->records); page++) {
    keys = page_keys(writer, page, keys.data + keys.size);
    place = (key_page_place){place.offset + place.size, keys.size + CHECKSUM_SIZE};
    byte_span rows = {writer->rows.data + page * PAGE_RECORDS * writer->row_size,
                      records_in_page(writer->records, page) * writer->row_size};
    TRY(emit_block(writer, (byte_span){(const uint8_t *)&place, sizeof place}, rows,
                   id + writer->size, error));
  }
  return STOKER_OK;
}

stoker_status shard_writer_finish(shard_writer *writer, shard_entry *entry, stoker_error *error) {
  byte_span description = writer->description;
  shard_footer footer = {.records = writer->records,
                         .description_at = writer->size,
                         .description_hash = hash_bytes(description.data, description.size, 0),
                         .description_size = description.size,
                         .row_size = writer->row_size,
                         .salt = writer->salt,
                         .version = FORMAT_VERSION,
                         .magic = SHARD_MAGIC};
  TRY(emit(writer, description.data, description.size, error));
  footer.id = hash_stream_value(writer->id);
  uint64_t keys_at = writer->size;
  TRY(emit_key_pages(writer, footer.id, error));
  footer.index_at = writer->size;
  TRY(emit_index_pages(writer, footer.id, keys_at, error));
  footer.checksum = hash_bytes(&footer, sizeof footer - CHECKSUM_SIZE, writer->size);
  TRY(emit(writer, &footer, sizeof footer, error));
  TRY(flush(writer, error));

  const io_table *io = writer->io;
  TRY(io_status(io->sync(io, writer->file), "sync", writer->path, error));
  writer->is_open = false;
  *entry = (shard_entry){.bytes = writer->size, .records = writer->records, .id = footer.id};
  return io_status(io->close(io, writer->file), "close", writer->path, error);
}

void shard_writer_free(shard_writer *writer) {
  if (writer->is_open)
    writer->io->close(writer->io, writer->file);
  hash_stream_destroy(writer->id);
  buffer_free(&writer->pending);
  buffer_free(&writer->rows);
  buffer_free(&writer->keys);
  *writer = (shard_writer){0};
}
