#include "pack/containers/zip.h"

#include <iconv.h>
#include <sys/stat.h>
#include <zlib.h>

#include "pack/containers/stream.h"
#include "pack/text.h"

/* The records of PKWARE's APPNOTE: their signatures, their sizes, and where their fields are. */
enum { LOCAL = 0x04034B50, LOCAL_SIZE = 30, LOCAL_NAME_SIZE = 26, LOCAL_EXTRA_SIZE = 28 };
enum { END = 0x06054B50, END_SIZE = 22, END_DISK = 4, END_BYTES = 12, END_START = 16 };
enum { LOCATOR = 0x07064B50, LOCATOR_SIZE = 20, LOCATOR_START = 8 };
enum { END64 = 0x06064B50, END64_SIZE = 56, END64_DISK = 16, END64_BYTES = 40, END64_START = 48 };
enum {
  ENTRY = 0x02014B50,
  ENTRY_SIZE = 46,
  ENTRY_SYSTEM = 5,
  ENTRY_FLAGS = 8,
  ENTRY_METHOD = 10,
  ENTRY_CRC = 16,
  ENTRY_STORED_SIZE = 20,
  ENTRY_FILE_SIZE = 24,
  ENTRY_NAME_SIZE = 28,
  ENTRY_EXTRA_SIZE = 30,
  ENTRY_COMMENT_SIZE = 32,
  ENTRY_MODE = 40,
  ENTRY_START = 42
};
enum { EXTRA_HEAD = 4, EXTRA_ZIP64 = 1, EXTRA_UNICODE = 0x7075, UNICODE_CRC = 1, UNICODE_NAME = 5 };
enum { SPLIT_MARKER = 0x08074B50, SYSTEM_UNIX = 3, FLAG_ENCRYPTED = 1 };
enum { STORED = 0, DEFLATE = 8, BZIP2 = 12, LZMA = 14, ZSTD = 93, XZ = 95, PPMD = 98 };

/* What follows a member's bytes, and libarchive reads: a data descriptor, and the next header. */
enum { TRAILER_ROOM = 128, UTF8_PER_BYTE = 3 };

typedef struct {
  const volume *zip;
  uint64_t start, size; /* of the directory */
  byte_buffer record, path;
} directory;

bool zip_matches(byte_span head) {
  uint32_t signature = head.size >= END_SIZE ? load_u32(head.data) : 0;
  return signature == LOCAL || signature == END || signature == SPLIT_MARKER;
}

static stoker_status open_part(const volume *zip, uint64_t start, uint64_t size, stream **opened,
                               stoker_error *error) {
  if (start > zip->size || size > zip->size - start)
    return DAMAGED(error, zip, MIN(start, zip->size), "its directory points past its end");
  volume part = *zip;
  part.size = start + size;
  TRY(stream_open(&part, opened, error));
  stream_skip(*opened, start);
  return STOKER_OK;
}

static stoker_status read_part(const volume *zip, uint64_t start, size_t size, void *to,
                               stoker_error *error) {
  stream *part;
  TRY(open_part(zip, start, size, &part, error));
  stoker_status status = stream_read_all(part, to, size, "a header", start, error);
  stream_close(part);
  return status;
}

/* ---- Finding the directory ---- */

static stoker_status check_disk(const volume *zip, uint32_t disk, stoker_error *error) {
  if (!disk)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_SOURCE,
              "%s is one part of a split zip. Join the parts with `zip -s 0`.", zip->label);
}

static stoker_status read_end64(directory *found, uint64_t start, stoker_error *error) {
  uint8_t end[END64_SIZE];
  TRY(read_part(found->zip, start, sizeof end, end, error));
  if (load_u32(end) != END64)
    return DAMAGED(error, found->zip, start, "its Zip64 end record is missing");
  found->start = load_u64(end + END64_START);
  found->size = load_u64(end + END64_BYTES);
  return check_disk(found->zip, load_u32(end + END64_DISK), error);
}

static stoker_status find_directory(directory *found, stoker_error *error) {
  const volume *zip = found->zip;
  size_t size = MIN(zip->size, LOCATOR_SIZE + END_SIZE + UINT16_MAX);
  TRY(buffer_reserve(&found->record, size, error));
  TRY(read_part(zip, zip->size - size, size, found->record.data, error));
  for (size_t after = size; after >= END_SIZE; after--) {
    size_t at = after - END_SIZE;
    const uint8_t *end = found->record.data + at;
    if (load_u32(end) != END)
      continue;
    if (at >= LOCATOR_SIZE && load_u32(end - LOCATOR_SIZE) == LOCATOR)
      return read_end64(found, load_u64(end - LOCATOR_SIZE + LOCATOR_START), error);
    TRY(check_disk(zip, load_u16(end + END_DISK), error));
    found->start = load_u32(end + END_START);
    found->size = load_u32(end + END_BYTES);
    /* This also tells the zip's own end from that of a zip inside it. */
    if (found->start + found->size == zip->size - size + at)
      return STOKER_OK;
  }
  return DAMAGED(error, zip, zip->size, "it ends without a zip's directory, so may be cut short");
}

/* ---- One entry ---- */

static byte_span find_extra(byte_span rest, uint16_t id) {
  while (rest.size >= EXTRA_HEAD) {
    size_t size = MIN(load_u16(rest.data + sizeof id), rest.size - EXTRA_HEAD);
    if (load_u16(rest.data) == id)
      return (byte_span){rest.data + EXTRA_HEAD, size};
    rest = (byte_span){rest.data + EXTRA_HEAD + size, rest.size - EXTRA_HEAD - size};
  }
  return (byte_span){0};
}

/* A number that doesn't fit its 32 bits is the next of `wide`. */
static uint64_t read_number(const uint8_t *narrow, byte_span *wide) {
  uint64_t number = load_u32(narrow);
  if (number == UINT32_MAX && wide->size >= sizeof number) {
    number = load_u64(wide->data);
    *wide = (byte_span){wide->data + sizeof number, wide->size - sizeof number};
  }
  return number;
}

/* `to` has the room. A C library without that code page leaves it empty. */
static void convert_from_dos(byte_span name, byte_buffer *to) {
  iconv_t converter = iconv_open("UTF-8", "CP437");
  if (converter == (iconv_t)-1)
    return;
  char *in = (char *)name.data, *out = (char *)to->data;
  size_t room = name.size * UTF8_PER_BYTE;
  if (iconv(converter, &in, &name.size, &out, &room) != (size_t)-1)
    to->size = out - (char *)to->data;
  iconv_close(converter);
}

/* Many archivers write UTF-8 without saying so, and Windows' write backslashes. */
static stoker_status read_path(byte_span name, byte_span extras, bool is_unix, byte_buffer *path,
                               stoker_error *error) {
  byte_span unicode = find_extra(extras, EXTRA_UNICODE);
  if (unicode.size > UNICODE_NAME &&
      load_u32(unicode.data + UNICODE_CRC) == crc32_z(0, name.data, name.size))
    name = (byte_span){unicode.data + UNICODE_NAME, unicode.size - UNICODE_NAME};
  path->size = 0;
  TRY(buffer_reserve(path, name.size * UTF8_PER_BYTE, error));
  if (!is_unix && !text_is_utf8(name))
    convert_from_dos(name, path);
  if (!path->size)
    TRY(buffer_append(path, name.data, name.size, error));
  for (size_t i = 0; !is_unix && i < path->size; i++)
    if (path->data[i] == '\\')
      path->data[i] = '/';
  return buffer_append(path, "", 1, error);
}

static member_type type_of(const uint8_t *entry, const char *path) {
  mode_t mode = entry[ENTRY_SYSTEM] == SYSTEM_UNIX ? load_u16(entry + ENTRY_MODE) : 0;
  if (text_ends_with(path, "/") || S_ISDIR(mode))
    return MEMBER_FOLDER;
  if (S_ISLNK(mode))
    return MEMBER_SYMBOLIC_LINK;
  if (load_u16(entry + ENTRY_FLAGS) & FLAG_ENCRYPTED)
    return MEMBER_ENCRYPTED;
  static const uint16_t METHODS[] = {STORED, DEFLATE, BZIP2, LZMA, ZSTD, XZ, PPMD};
  for (size_t i = 0; i < COUNT_OF(METHODS); i++)
    if (load_u16(entry + ENTRY_METHOD) == METHODS[i])
      return MEMBER_FILE;
  return MEMBER_ODD_METHOD;
}

static stoker_status read_entry(directory *found, stream *from, archive_member *member,
                                stoker_error *error) {
  uint64_t at = stream_offset(from);
  uint8_t entry[ENTRY_SIZE];
  TRY(stream_read_all(from, entry, sizeof entry, "its directory", at, error));
  if (load_u32(entry) != ENTRY)
    return DAMAGED(error, found->zip, at, "its directory has no entry there");
  size_t name_size = load_u16(entry + ENTRY_NAME_SIZE);
  size_t extra_size = load_u16(entry + ENTRY_EXTRA_SIZE);
  found->record.size = 0;
  TRY(stream_append(from, &found->record,
                    name_size + extra_size + load_u16(entry + ENTRY_COMMENT_SIZE), "its directory",
                    at, error));
  byte_span name = {found->record.data, name_size}, extras = {name.data + name_size, extra_size};
  TRY(read_path(name, extras, entry[ENTRY_SYSTEM] == SYSTEM_UNIX, &found->path, error));

  const char *path = (const char *)found->path.data;
  *member = (archive_member){.path = path,
                             .type = type_of(entry, path),
                             .crc = load_u32(entry + ENTRY_CRC),
                             .is_stored = load_u16(entry + ENTRY_METHOD) == STORED};
  byte_span wide = find_extra(extras, EXTRA_ZIP64);
  member->size = read_number(entry + ENTRY_FILE_SIZE, &wide);
  member->stored_size = read_number(entry + ENTRY_STORED_SIZE, &wide);
  member->start = read_number(entry + ENTRY_START, &wide);
  if (member->start > found->start || member->stored_size > found->start - member->start)
    return DAMAGED(error, found->zip, at, "its directory puts %s outside the archive", path);
  return STOKER_OK;
}

stoker_status zip_visit(const volume *zip, member_visitor visit, void *context,
                        stoker_error *error) {
  directory found = {.zip = zip};
  stream *from = NULL;
  archive_member member;
  stoker_status status = find_directory(&found, error);
  if (status == STOKER_OK)
    status = open_part(zip, found.start, found.size, &from, error);
  while (status == STOKER_OK && (status = stream_check_more(from, error)) == STOKER_OK &&
         (status = read_entry(&found, from, &member, error)) == STOKER_OK)
    status = visit(context, &member, error);
  stream_close(from);
  buffer_free(&found.record);
  buffer_free(&found.path);
  return status == STOKER_END ? STOKER_OK : status;
}

stoker_status zip_enter(volume *volume, const archive_member *member, stoker_error *error) {
  uint8_t header[LOCAL_SIZE];
  TRY(read_part(volume, member->start, sizeof header, header, error));
  uint64_t header_size =
      LOCAL_SIZE + load_u16(header + LOCAL_NAME_SIZE) + load_u16(header + LOCAL_EXTRA_SIZE);
  uint64_t room = volume->size - member->start;
  if (load_u32(header) != LOCAL || header_size + member->stored_size > room)
    return DAMAGED(error, volume, member->start, "the member's header is not valid");
  volume->start += member->start;
  if (member->is_stored) {
    volume->start += header_size;
    volume->size = member->stored_size;
  } else {
    volume->size = MIN(header_size + member->stored_size + TRAILER_ROOM, room);
    volume->packing = PACKING_ZIP;
  }
  return STOKER_OK;
}
