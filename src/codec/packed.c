#include "codec/packed.h"

#include <lz4.h>

enum {
  LEAST_SAVING = 16, /* one part in this many must be saved, to be worth expanding in each epoch */
  LZ4_BEST_RATIO = 255 /* each further byte of a block lengthens a match by at most this */
};

stoker_status packed_add_chunk(record_builder *record, byte_span bytes, byte_buffer *scratch,
                               stoker_error *error) {
  if (bytes.size > LEAST_SAVING && bytes.size <= LZ4_MAX_INPUT_SIZE) {
    size_t room = bytes.size - bytes.size / LEAST_SAVING;
    TRY(buffer_reserve(scratch, room, error));
    int size = LZ4_compress_default((const char *)bytes.data, (char *)scratch->data,
                                    (int)bytes.size, (int)room);
    if (size > 0)
      bytes = (byte_span){scratch->data, (size_t)size};
  }
  return record_add_chunk(record, bytes, error);
}

stoker_status packed_expand(byte_span chunk, size_t size, byte_buffer *scratch, byte_span *bytes,
                            stoker_error *error) {
  *bytes = chunk;
  if (chunk.size == size)
    return STOKER_OK;
  if (MAX(size, chunk.size) <= INT32_MAX && size <= chunk.size * LZ4_BEST_RATIO) {
    TRY(buffer_reserve(scratch, size, error));
    *bytes = (byte_span){scratch->data, size};
    if (LZ4_decompress_safe((const char *)chunk.data, (char *)scratch->data, (int)chunk.size,
                            (int)size) == (int)size)
      return STOKER_OK;
  }
  return FAIL(error, STOKER_ERROR_CORRUPT, "a chunk does not expand to its %zu bytes", size);
}

stoker_status packed_add_parts(record_builder *record, const char tag[4], uint16_t field,
                               uint8_t *preamble, size_t preamble_size, byte_span parts,
                               size_t first_size, byte_buffer *scratch, stoker_error *error) {
  if (parts.size > UINT32_MAX)
    return FAIL(error, STOKER_ERROR_SOURCE, "the file has over 4 GiB of metadata");
  store_u32(preamble, (uint32_t)first_size);
  store_u32(preamble + 4, (uint32_t)(parts.size - first_size));
  TRY(record_add_section(record, tag, field, false, (byte_span){preamble, preamble_size}, error));
  return parts.size ? packed_add_chunk(record, parts, scratch, error) : STOKER_OK;
}

stoker_status packed_read_parts(section *metadata, byte_buffer *scratch, byte_span parts[2],
                                stoker_error *error) {
  if (metadata->preamble.size < PARTS_LENGTHS_SIZE)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the preamble of the image's metadata is too short");
  size_t first = load_u32(metadata->preamble.data), second = load_u32(metadata->preamble.data + 4);
  if (metadata->chunk_count != (first + second != 0))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the image's metadata has a wrong number of chunks");
  byte_span bytes = {metadata->preamble.data, 0};
  if (metadata->chunk_count) {
    TRY(section_chunk(metadata, 0, 0, &bytes, error));
    TRY(packed_expand(bytes, first + second, scratch, &bytes, error));
  }
  parts[0] = (byte_span){bytes.data, first};
  parts[1] = (byte_span){bytes.data + first, second};
  return STOKER_OK;
}
