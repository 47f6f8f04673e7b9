#include "made_containers.h"

#include <archive.h>
#include <archive_entry.h>
#include <bson/bson.h>

#include "fixtures.h"
#include "pack/containers/crc32c.h"

const made_member PICTURES[] = {
    {"a.jpg", TEXT("the first picture"), NULL}, {"b.jpg", TEXT("the second picture"), NULL}, {0}};

const made_member SHARD[] = {{"a.jpg", TEXT("the first picture"), NULL},
                             {"a.cls", TEXT("3"), NULL},
                             {"a.npy", TEXT(NPY), NULL},
                             {"b.jpg", TEXT("the second picture"), NULL},
                             {0}};

static void append(byte_buffer *file, const void *data, size_t size) {
  assert_ok(buffer_append(file, data, size, &last_error));
}

byte_buffer make_archive(const char *extension, const char *options, const made_member *members) {
  byte_buffer file = {0};
  assert_ok(buffer_reserve(&file, FILE_ROOM, &last_error));
  struct archive *writer = archive_write_new();
  assert_int_equal(archive_write_set_format_filter_by_ext(writer, extension), ARCHIVE_OK);
  assert_int_equal(archive_write_set_options(writer, options), ARCHIVE_OK);
  archive_write_set_bytes_in_last_block(writer, 1);
  assert_int_equal(archive_write_open_memory(writer, file.data, FILE_ROOM, &file.size), ARCHIVE_OK);
  for (const made_member *member = members; member->name; member++) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, member->name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_hardlink(entry, member->link_target);
    archive_entry_set_size(entry, member->bytes.size);
    assert_int_equal(archive_write_header(writer, entry), ARCHIVE_OK);
    archive_write_data(writer, member->bytes.data, member->bytes.size);
    archive_entry_free(entry);
  }
  assert_int_equal(archive_write_free(writer), ARCHIVE_OK);
  return file;
}

uint32_t tfrecord_checksum(byte_span bytes) {
  uint32_t crc = crc32c(bytes);
  return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

static void append_checked(byte_buffer *file, byte_span bytes) {
  uint32_t checksum = tfrecord_checksum(bytes);
  append(file, bytes.data, bytes.size);
  append(file, &checksum, sizeof checksum);
}

byte_buffer make_tfrecords(byte_span example) {
  byte_buffer file = {0};
  uint64_t size = example.size;
  for (int i = 0; i < ITEMS; i++) {
    append_checked(&file, (byte_span){(uint8_t *)&size, sizeof size});
    append_checked(&file, example);
  }
  return file;
}

byte_buffer make_bson(void) {
  byte_buffer file = {0};
  bson_t *product =
      BCON_NEW("_id", BCON_INT32(1), "imgs", "[", "{", "picture",
               BCON_BIN(0, (const uint8_t *)"picture", 7), "}", "]", "category_id", BCON_INT64(5));
  for (int i = 0; i < ITEMS; i++)
    append(&file, bson_get_data(product), product->len);
  bson_destroy(product);
  return file;
}

byte_buffer make_idx(void) {
  byte_buffer file = {0};
  byte_span images = SPAN("\0\0\x08\x03\0\0\0\x02\0\0\0\x02\0\0\0\x03some pixels.");
  append(&file, images.data, images.size);
  return file;
}

byte_buffer make_cifar(void) {
  byte_buffer file = {0};
  uint8_t record[3073] = {7};
  for (int i = 0; i < ITEMS; i++)
    append(&file, record, sizeof record);
  return file;
}
