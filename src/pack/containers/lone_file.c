#include "pack/containers/lone_file.h"

#include <archive.h>
#include <archive_entry.h>

#include "pack/containers/expansion.h"
#include "pack/containers/stream.h"
#include "pack/containers/zip.h"

enum { STEP = 1 << 20, LARGEST_FILE = INT32_MAX };
enum { LAST_FILTER = -1 }; /* the one that reads the file itself */

static stoker_status fail_to_unpack(struct archive *reader, stoker_error *error) {
  const char *cause = archive_error_string(reader);
  return FAIL(error, STOKER_ERROR_SOURCE,
              "it can't be unpacked (%s). Copy it again, or unpack it yourself.",
              cause ? cause : "it is damaged");
}

static stoker_status read_content(struct archive *reader, byte_buffer *room, stoker_error *error) {
  for (la_ssize_t size = 1; size; room->size += size) {
    if (room->size > LARGEST_FILE)
      return FAIL(error, STOKER_ERROR_SOURCE, "it unpacks to over 2 GiB");
    TRY(check_expansion(room->size, archive_filter_bytes(reader, LAST_FILTER), STOKER_ERROR_SOURCE,
                        error));
    TRY(buffer_reserve(room, room->size + STEP, error));
    size = archive_read_data(reader, room->data + room->size, STEP);
    if (size < 0)
      return fail_to_unpack(reader, error);
  }
  return STOKER_OK;
}

static stoker_status unpack(struct archive *reader, byte_span *bytes, byte_buffer *room,
                            stoker_error *error) {
  if (archive_read_open_memory(reader, bytes->data, bytes->size) != ARCHIVE_OK)
    return fail_to_unpack(reader, error);
  size_t files = 0;
  struct archive_entry *entry;
  for (int result; (result = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
      return fail_to_unpack(reader, error);
    const char *path = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) == AE_IFDIR || (path && path_is_litter(path)))
      continue;
    if (files++)
      return STOKER_OK;
    TRY(read_content(reader, room, error));
  }
  if (files)
    *bytes = (byte_span){room->data, room->size};
  return STOKER_OK;
}

stoker_status lone_file_unpack(byte_span *bytes, byte_buffer *room, stoker_error *error) {
  bool is_zip = zip_matches(*bytes);
  if (!is_zip && packing_of(*bytes) == PACKING_NONE)
    return STOKER_OK;
  struct archive *reader = archive_read_new();
  if (!reader)
    return FAIL_MEMORY(error);
  if (is_zip) {
    archive_read_support_format_zip(reader);
  } else {
    archive_read_support_format_raw(reader);
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
  }
  stoker_status status = unpack(reader, bytes, room, error);
  archive_read_free(reader);
  return status;
}
