#include "mend.h"

static bool fits(uint64_t at, uint64_t length, uint64_t size) {
  return at <= size && length <= size - at;
}

/* Rewrites the checksum that ends the block. */
static void mend_block(uint8_t *block, size_t size, uint64_t seed) {
  if (size >= CHECKSUM_SIZE)
    store_u64(block + size - CHECKSUM_SIZE, hash_bytes(block, size - CHECKSUM_SIZE, seed));
}

size_t mend_record(uint8_t *record, size_t size, record_setting setting) {
  size_t head_size = size >= HEAD_COLUMNS_AT ? load_u32(record + HEAD_SIZE_AT) : 0;
  if (head_size < HEAD_COLUMNS_AT + CHECKSUM_SIZE || head_size > size)
    return size;
  size_t end = head_size - CHECKSUM_SIZE, body = head_size;
  size_t at = HEAD_COLUMNS_AT + setting.columns_size + load_u16(record + HEAD_KEY_SIZE_AT);
  while (fits(at, SECTION_PREAMBLE_AT, end)) {
    uint32_t chunks = load_u32(record + at + SECTION_CHUNK_COUNT_AT);
    at += SECTION_PREAMBLE_AT + (size_t)load_u32(record + at + SECTION_PREAMBLE_SIZE_AT);
    for (; chunks && fits(at, CHUNK_ENTRY_SIZE, end); chunks--, at += CHUNK_ENTRY_SIZE) {
      size_t length = MIN(load_u32(record + at), size - body);
      if (setting.fits_lengths)
        store_u32(record + at, length);
      store_u64(record + at + CHUNK_CHECKSUM_AT, hash_bytes(record + body, length, 0));
      body += length;
    }
  }
  mend_block(record, head_size, ((uint64_t)setting.salt << 32) + setting.offset);
  return body;
}

typedef struct {
  uint8_t *bytes;
  size_t size;
  shard_footer footer;
} shard_bytes;

static void mend_rows(const shard_bytes *shard, uint8_t *page, size_t rows) {
  const shard_footer *footer = &shard->footer;
  for (uint8_t *at = page + sizeof(key_page_place); rows > 0; rows--, at += footer->row_size) {
    index_row row;
    memcpy(&row, at, sizeof row);
    if (!fits(row.offset, row.size, shard->size))
      continue;
    uint8_t *record = shard->bytes + row.offset;
    mend_record(record, row.size,
                (record_setting){footer->row_size - sizeof row, footer->salt, row.offset, false});
    if (row.head_size >= CHECKSUM_SIZE && row.head_size <= row.size)
      store_u64(at + offsetof(index_row, head_checksum),
                load_u64(record + row.head_size - CHECKSUM_SIZE));
  }
}

static void mend_pages(const shard_bytes *shard, uint8_t *page, size_t rows) {
  key_page_place keys;
  memcpy(&keys, page, sizeof keys);
  if (fits(keys.offset, keys.size, shard->size))
    mend_block(shard->bytes + keys.offset, keys.size, shard->footer.id + keys.offset);
  mend_block(page, index_size(rows, shard->footer.row_size),
             shard->footer.id + (page - shard->bytes));
}

static void for_each_page(const shard_bytes *shard,
                          void (*mend)(const shard_bytes *shard, uint8_t *page, size_t rows)) {
  const shard_footer *footer = &shard->footer;
  uint64_t at = footer->index_at;
  for (uint64_t left = footer->records; left && footer->row_size >= sizeof(index_row);) {
    size_t rows = MIN(left, PAGE_RECORDS), size = index_size(rows, footer->row_size);
    if (!fits(at, size, shard->size))
      return;
    mend(shard, shard->bytes + at, rows);
    at += size;
    left -= rows;
  }
}

shard_footer mend_shard(uint8_t *bytes, size_t size) {
  shard_bytes shard = {bytes, size, {0}};
  shard_footer *footer = &shard.footer;
  if (size < sizeof *footer)
    return *footer;
  size_t footer_at = size - sizeof *footer;
  memcpy(footer, bytes + footer_at, sizeof *footer);
  size_t header_size = sizeof(shard_header) + CHECKSUM_SIZE +
                       load_u32(bytes + offsetof(shard_header, description_size));
  if (header_size <= size)
    mend_block(bytes, header_size, 0);
  for_each_page(&shard, mend_rows);
  if (fits(footer->description_at, footer->description_size, size)) {
    footer->description_hash =
        hash_bytes(bytes + footer->description_at, footer->description_size, 0);
    footer->id = hash_bytes(bytes, footer->description_at + footer->description_size, 0);
  }
  for_each_page(&shard, mend_pages);
  mend_block((uint8_t *)footer, sizeof *footer, footer_at);
  memcpy(bytes + footer_at, footer, sizeof *footer);
  return *footer;
}
