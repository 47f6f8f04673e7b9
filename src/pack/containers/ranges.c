#include "pack/containers/ranges.h"

#include "io/io.h"

enum { SMALL_RANGE = 256 << 10, LARGE_RANGE = 4 << 20, RANGES_AT_ONCE = 8 };

stoker_status volume_fetch(const volume *volume, uint64_t offset, size_t size, byte_buffer *to,
                           stoker_error *error) {
  size = MIN(size, volume->start + volume->size - offset);
  return io_status(remote_file_read(volume->remote, offset, size, to), "read", volume->label,
                   error);
}

static uint64_t start_of(const range_reader *reader, uint64_t range) {
  return reader->start + range * reader->range_size;
}

static stoker_status fetch_range(void *context, uint64_t range, content *to, stoker_error *error) {
  const range_reader *reader = context;
  return volume_fetch(reader->volume, start_of(reader, range), reader->range_size, &to->bytes,
                      error);
}

static stoker_status start_at(range_reader *reader, uint64_t offset, stoker_error *error) {
  const volume *volume = reader->volume;
  bool goes_on = reader->count == 1 && offset < start_of(reader, 1) + LARGE_RANGE;
  ranges_stop(reader);
  reader->start = offset;
  reader->range_size = goes_on ? LARGE_RANGE : SMALL_RANGE;
  reader->count = goes_on ? (volume->start + volume->size - offset - 1) / LARGE_RANGE + 1 : 1;
  reader->current = 0;
  ahead_plan plan = {fetch_range, reader, reader->count, .threads = RANGES_AT_ONCE};
  return ahead_start(&plan, &reader->ahead, error);
}

stoker_status ranges_read(range_reader *reader, uint64_t offset, byte_span *bytes,
                          stoker_error *error) {
  const volume *volume = reader->volume;
  uint64_t range_start = volume->held_at;
  *bytes = volume->held;
  if (offset < range_start || offset - range_start >= bytes->size) {
    uint64_t reach = MIN(reader->current + RANGES_AT_ONCE, reader->count);
    if (!reader->ahead || offset >= start_of(reader, reach))
      TRY(start_at(reader, offset, error));
    for (;; ahead_release(reader->ahead, reader->current++)) {
      TRY(ahead_take(reader->ahead, reader->current, bytes, error));
      if (offset < start_of(reader, reader->current + 1))
        break;
    }
    range_start = start_of(reader, reader->current);
  }
  *bytes = (byte_span){bytes->data + (offset - range_start), bytes->size - (offset - range_start)};
  return STOKER_OK;
}

void ranges_stop(range_reader *reader) {
  ahead_stop(reader->ahead);
  reader->ahead = NULL;
}
