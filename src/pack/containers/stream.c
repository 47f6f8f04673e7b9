#include "pack/containers/stream.h"

#include <archive.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <zlib.h>

#include "io/io.h"
#include "pack/containers/ranges.h"

enum { BLOCK_SIZE = 32 << 10, LARGEST_STEP = 16 << 20 };
enum { GZIP_OR_ZLIB = MAX_WBITS + 32, ZLIB_FIRST_BYTE = 0x78, ZLIB_CHECK = 31 };

struct stream {
  volume volume;
  io_file file;
  range_reader ranges; /* in its place, for a remote volume */
  uint64_t consumed, offset;
  byte_span waiting; /* content in `output`, which is yet to be read */

  /* libarchive doesn't check gzip's CRC, so zlib reads that format. */
  z_stream zlib;
  bool is_between_members;

  struct archive *archive;
  stoker_status input_status; /* of a read that libarchive asked for */
  stoker_error input_error;

  uint8_t input[BLOCK_SIZE], output[BLOCK_SIZE];
};

volume_packing packing_of(byte_span head) {
  static const char *const FILTERS[] = {"BZh", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD",
                                        "\x04\x22\x4D\x18"};
  for (size_t i = 0; i < COUNT_OF(FILTERS); i++)
    if (head.size > strlen(FILTERS[i]) && memcmp(head.data, FILTERS[i], strlen(FILTERS[i])) == 0)
      return PACKING_FILTER;
  if (head.size < 2)
    return PACKING_NONE;
  bool is_zlib =
      head.data[0] == ZLIB_FIRST_BYTE && (head.data[0] << 8 | head.data[1]) % ZLIB_CHECK == 0;
  return is_zlib || memcmp(head.data, "\x1F\x8B", 2) == 0 ? PACKING_DEFLATE : PACKING_NONE;
}

/* ---- Each of these gives some content, or none at the end ---- */

static stoker_status read_remote(stream *stream, void *to, size_t size, size_t *done,
                                 stoker_error *error) {
  byte_span bytes;
  TRY(ranges_read(&stream->ranges, stream->volume.start + stream->consumed, &bytes, error));
  *done = MIN(size, bytes.size);
  memcpy(to, bytes.data, *done);
  stream->consumed += *done;
  return STOKER_OK;
}

static stoker_status read_stored(stream *stream, void *to, size_t size, size_t *done,
                                 stoker_error *error) {
  const volume *volume = &stream->volume;
  *done = 0;
  size = MIN(size, volume->size - stream->consumed);
  if (volume->remote)
    return size ? read_remote(stream, to, size, done, error) : STOKER_OK;
  int failure =
      io_posix.read(&io_posix, stream->file, volume->start + stream->consumed, to, size, done);
  stream->consumed += *done;
  return io_status(failure, "read", volume->label, error);
}

static stoker_status read_deflated(stream *stream, void *to, size_t size, size_t *done,
                                   stoker_error *error) {
  z_stream *zlib = &stream->zlib;
  zlib->next_out = to;
  zlib->avail_out = size;
  while (!*done) {
    if (!zlib->avail_in) {
      size_t input_size;
      TRY(read_stored(stream, stream->input, BLOCK_SIZE, &input_size, error));
      zlib->next_in = stream->input;
      zlib->avail_in = input_size;
    }
    if (stream->is_between_members) {
      if (!zlib->avail_in)
        return STOKER_OK;
      /* Tape blocking pads a file with zeros. */
      for (; zlib->avail_in && !*zlib->next_in; zlib->avail_in--)
        zlib->next_in++;
      if (!zlib->avail_in)
        continue;
      inflateReset(zlib);
    }
    int result = inflate(zlib, Z_NO_FLUSH);
    *done = size - zlib->avail_out;
    stream->is_between_members = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR)
      return FAIL_MEMORY(error);
    if (result != Z_OK && result != Z_STREAM_END)
      return DAMAGED(error, &stream->volume, stream->offset + *done, "%s",
                     result == Z_BUF_ERROR ? "it is cut short"
                     : zlib->msg           ? zlib->msg
                                           : "it can't be decompressed");
  }
  return STOKER_OK;
}

static stoker_status archive_failure(stream *stream, stoker_error *error) {
  if (stream->input_status != STOKER_OK)
    return FAIL(error, stream->input_status, "%s", stream->input_error.message);
  /* libarchive takes a decompressor's failed allocation for damage. */
  if (archive_errno(stream->archive) == ENOMEM || errno == ENOMEM)
    return FAIL_MEMORY(error);
  const char *cause = archive_error_string(stream->archive);
  cause = cause ? cause : "it can't be decompressed";
  return DAMAGED(error, &stream->volume, stream->offset, "%.*s", (int)strcspn(cause, "\n"), cause);
}

static stoker_status read_some(stream *stream, void *to, size_t size, size_t *done,
                               stoker_error *error) {
  *done = 0;
  size = MIN(size, LARGEST_STEP);
  if (stream->volume.packing == PACKING_NONE)
    return read_stored(stream, to, size, done, error);
  if (stream->volume.packing == PACKING_DEFLATE)
    return read_deflated(stream, to, size, done, error);
  errno = 0;
  la_ssize_t result = archive_read_data(stream->archive, to, size);
  /* Between two compressed streams, libarchive takes a failed read for the end. */
  if (result < 0 || stream->input_status != STOKER_OK)
    return archive_failure(stream, error);
  *done = result;
  return STOKER_OK;
}

/* ---- Opening ---- */

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **block) {
  (void)archive;
  stream *stream = context;
  size_t done = 0;
  *block = stream->input;
  if (stream->input_status == STOKER_OK)
    stream->input_status =
        read_stored(stream, stream->input, BLOCK_SIZE, &done, &stream->input_error);
  return stream->input_status == STOKER_OK ? (la_ssize_t)done : ARCHIVE_FATAL;
}

/* A zip's header goes through mktime, which takes turns anyway, but under a lock of glibc's own
 * that ThreadSanitizer can't see. Opening the archive has read the header's bytes already. */
static int read_header(struct archive *archive) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  struct archive_entry *entry;
  pthread_mutex_lock(&mutex);
  int result = archive_read_next_header(archive, &entry);
  pthread_mutex_unlock(&mutex);
  return result;
}

static stoker_status start_archive(stream *stream, stoker_error *error) {
  errno = 0;
  struct archive *archive = stream->archive = archive_read_new();
  if (!archive)
    return FAIL_MEMORY(error);
  if (stream->volume.packing == PACKING_ZIP) {
    archive_read_support_format_zip_streamable(archive);
  } else {
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
  }
  if (archive_read_open(archive, stream, NULL, feed_archive, NULL) != ARCHIVE_OK)
    return archive_failure(stream, error);
  /* It warns of a name that the locale lacks. */
  int result = read_header(archive);
  return result == ARCHIVE_OK || result == ARCHIVE_WARN ? STOKER_OK
                                                        : archive_failure(stream, error);
}

static stoker_status start_decompressing(stream *stream, stoker_error *error) {
  if (stream->volume.packing == PACKING_DEFLATE)
    return inflateInit2(&stream->zlib, GZIP_OR_ZLIB) == Z_OK ? STOKER_OK : FAIL_MEMORY(error);
  return stream->volume.packing == PACKING_NONE ? STOKER_OK : start_archive(stream, error);
}

static bool opens_file(const volume *volume) {
  return volume->file && !volume->remote;
}

stoker_status stream_open(const volume *volume, stream **opened, stoker_error *error) {
  *opened = NULL;
  stream *made = malloc(sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  memset(made, 0, offsetof(stream, input_error));
  made->volume = *volume;
  made->ranges.volume = &made->volume;
  made->file.descriptor = volume->scratch;
  uint64_t size;
  int failure = opens_file(volume) ? io_posix.open(&io_posix, volume->file, &made->file, &size) : 0;
  if (failure) {
    free(made);
    return io_status(failure, "open", volume->file, error);
  }
  stoker_status status = start_decompressing(made, error);
  if (status == STOKER_OK)
    *opened = made;
  else
    stream_close(made);
  return status;
}

void stream_close(stream *stream) {
  if (!stream)
    return;
  if (stream->volume.packing == PACKING_DEFLATE)
    inflateEnd(&stream->zlib);
  archive_read_free(stream->archive);
  ranges_stop(&stream->ranges);
  if (opens_file(&stream->volume))
    io_posix.close(&io_posix, stream->file);
  free(stream);
}

/* ---- Reading ---- */

stoker_status stream_check_more(stream *stream, stoker_error *error) {
  if (!stream->waiting.size) {
    stream->waiting.data = stream->output;
    TRY(read_some(stream, stream->output, BLOCK_SIZE, &stream->waiting.size, error));
  }
  return stream->waiting.size ? STOKER_OK : STOKER_END;
}

static size_t pass_waiting(stream *stream, uint64_t most) {
  size_t size = MIN(most, stream->waiting.size);
  stream->waiting = (byte_span){stream->waiting.data + size, stream->waiting.size - size};
  return size;
}

static stoker_status read_step(stream *stream, uint8_t *to, size_t size, size_t *done,
                               stoker_error *error) {
  *done = 0;
  if (!stream->waiting.size && size >= BLOCK_SIZE)
    return read_some(stream, to, size, done, error);
  stoker_status status = stream_check_more(stream, error);
  const uint8_t *from = stream->waiting.data;
  *done = pass_waiting(stream, size);
  memcpy(to, from, *done);
  return status == STOKER_END ? STOKER_OK : status;
}

stoker_status stream_read(stream *stream, void *to, size_t size, size_t *done,
                          stoker_error *error) {
  stoker_status status = STOKER_OK;
  *done = 0;
  for (size_t step = 1; status == STOKER_OK && step && *done < size; *done += step) {
    status = read_step(stream, (uint8_t *)to + *done, size - *done, &step, error);
    stream->offset += step;
    if (status == STOKER_OK)
      status = volume_check_expansion(&stream->volume, stream->offset, stream->consumed, error);
  }
  return status;
}

stoker_status stream_read_all(stream *stream, void *to, size_t size, const char *what,
                              uint64_t start, stoker_error *error) {
  size_t done;
  TRY(stream_read(stream, to, size, &done, error));
  if (done < size)
    return DAMAGED(error, &stream->volume, start, "it is cut short at byte %" PRIu64 ", inside %s",
                   stream->offset, what);
  return STOKER_OK;
}

stoker_status stream_append(stream *stream, byte_buffer *to, size_t size, const char *what,
                            uint64_t start, stoker_error *error) {
  do {
    size_t step = MIN(size, LARGEST_STEP);
    TRY(buffer_reserve(to, to->size + step, error));
    TRY(stream_read_all(stream, to->data + to->size, step, what, start, error));
    to->size += step;
    size -= step;
  } while (size);
  return STOKER_OK;
}

uint64_t stream_skip(stream *stream, uint64_t size) {
  uint64_t skipped = stream->waiting.size ? pass_waiting(stream, size) : 0;
  if (stream->volume.packing == PACKING_NONE) {
    uint64_t unread = MIN(size - skipped, stream->volume.size - stream->consumed);
    stream->consumed += unread;
    skipped += unread;
  }
  stream->offset += skipped;
  return skipped;
}

uint64_t stream_offset(const stream *stream) {
  return stream->offset;
}

uint64_t stream_consumed(const stream *stream) {
  return stream->consumed;
}

stoker_status volume_read_head(const volume *volume, size_t size, byte_buffer *to,
                               stoker_error *error) {
  to->size = 0;
  TRY(buffer_reserve(to, size, error));
  stream *stream;
  TRY(stream_open(volume, &stream, error));
  stoker_status status = stream_read(stream, to->data, size, &to->size, error);
  stream_close(stream);
  return status;
}
