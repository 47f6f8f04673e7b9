/* A shard is cut into segments, and those into pages. Its file in the cache is
 *
 *     directory: a u64 offset for each segment, or 0 | slots, in the order that they were needed
 *     slot: a u64 checksum for each page | the pages | a u64 tag that names its segment
 *
 * A page is there if its checksum holds, which is seeded by the shard and the page's place in it.
 * So writing needs no order, lock or sync: what a kill or a full disk leaves is merely absent. */
#include "io/cache/cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/random.h"

enum {
  PAGE = 512,
  SEGMENT = 64 << 10,
  WORD = sizeof(uint64_t),
  KNOWN_SLOTS = 72, /* enough for the runs that loaders read */
  TOUCH_SHARE = 16  /* one hit in so many marks its file as used */
};

/* The pages that cover a read. The first and last may reach beyond the caller's memory. */
typedef struct {
  cache_folder *folder;
  io_identity identity;
  int descriptor;
  uint64_t start, end;
  scatter memory;
  uint8_t first_page[PAGE], last_page[PAGE];
  uint64_t missing_start, missing_end; /* from the first page that is absent to the last */
  uint64_t slots[KNOWN_SLOTS];         /* of its first segments, once found: a slot never moves */
} window;

/* The part of a range that lies in one segment. */
typedef struct {
  uint64_t segment, start, end;
} piece;

static piece piece_at(uint64_t start, uint64_t end) {
  uint64_t segment = start / SEGMENT;
  return (piece){segment, start, MIN(end, (segment + 1) * SEGMENT)};
}

static uint64_t pages_in(uint64_t size) {
  return (size + PAGE - 1) / PAGE;
}

/* ---- The file's layout ---- */

static uint64_t directory_size(const window *window) {
  return (window->identity.size / SEGMENT + 1) * WORD;
}

static uint64_t segment_size(const window *window, uint64_t segment) {
  return MIN(window->identity.size - segment * SEGMENT, SEGMENT);
}

static uint64_t slot_size(const window *window, uint64_t segment) {
  uint64_t size = segment_size(window, segment);
  return pages_in(size) * WORD + size + WORD;
}

static off_t checksums_at(uint64_t slot, piece piece) {
  return (off_t)(slot + piece.start % SEGMENT / PAGE * WORD);
}

static off_t pages_at(const window *window, uint64_t slot, piece piece) {
  return (off_t)(slot + pages_in(segment_size(window, piece.segment)) * WORD +
                 piece.start % SEGMENT);
}

static uint64_t tag_of(const window *window, uint64_t segment) {
  return random_key(window->identity.id, segment);
}

static uint64_t read_word(const window *window, uint64_t offset) {
  uint64_t word;
  return pread(window->descriptor, &word, WORD, (off_t)offset) == WORD ? word : 0;
}

static bool write_word(const window *window, uint64_t offset, uint64_t word) {
  return pwrite(window->descriptor, &word, WORD, (off_t)offset) == WORD;
}

static void note_slot(window *window, uint64_t segment, uint64_t slot) {
  if (segment - window->start / SEGMENT < KNOWN_SLOTS)
    window->slots[segment - window->start / SEGMENT] = slot;
}

/* 0 if it has none. The tag shows up a damaged directory, and a slot that was cut short. */
static uint64_t find_slot(window *window, uint64_t segment) {
  uint64_t place = segment - window->start / SEGMENT;
  if (place < KNOWN_SLOTS && window->slots[place])
    return window->slots[place];
  uint64_t slot = window->descriptor < 0 ? 0 : read_word(window, segment * WORD);
  uint64_t tag_at = slot + slot_size(window, segment) - WORD;
  if (!slot || read_word(window, tag_at) != tag_of(window, segment))
    return 0;
  note_slot(window, segment, slot);
  return slot;
}

/* ---- Pages ---- */

static scatter memory_of(const window *window, uint64_t start, uint64_t end) {
  return scatter_slice(&window->memory, start - window->start, end - start);
}

static uint64_t checksum_of(const window *window, uint64_t page_start) {
  struct iovec page = memory_of(window, page_start, page_start + PAGE).parts[0];
  /* XXH3 is slow to take a seed. */
  return hash_bytes(page.iov_base, page.iov_len, 0) ^ random_key(~window->identity.id, page_start);
}

static void note_missing(window *window, uint64_t start, uint64_t end) {
  window->missing_start = MIN(window->missing_start, start);
  window->missing_end = MAX(window->missing_end, end);
}

static bool has_any(const uint64_t *checksums, size_t count) {
  uint64_t any = 0;
  for (size_t i = 0; i < count; i++)
    any |= checksums[i];
  return any;
}

static void load_piece(window *window, piece piece) {
  uint64_t slot = find_slot(window, piece.segment), checksums[SEGMENT / PAGE];
  size_t size = piece.end - piece.start, count = pages_in(size);
  scatter memory = memory_of(window, piece.start, piece.end);
  if (!slot ||
      pread(window->descriptor, checksums, count * WORD, checksums_at(slot, piece)) !=
          (ssize_t)(count * WORD) ||
      !has_any(checksums, count) ||
      preadv(window->descriptor, memory.parts, SCATTER_PARTS, pages_at(window, slot, piece)) !=
          (ssize_t)size) {
    note_missing(window, piece.start, piece.end);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    uint64_t start = piece.start + i * PAGE;
    if (!checksums[i] || checksums[i] != checksum_of(window, start))
      note_missing(window, start, MIN(start + PAGE, piece.end));
  }
}

/* Loads what it can of the missing pages. True if none is left. */
static bool load(window *window) {
  uint64_t start = window->missing_start, end = window->missing_end;
  window->missing_start = UINT64_MAX;
  window->missing_end = 0;
  for (; start < end; start = piece_at(start, end).end)
    load_piece(window, piece_at(start, end));
  return !window->missing_end;
}

static void store_piece(window *window, piece piece) {
  uint64_t slot = find_slot(window, piece.segment), checksums[SEGMENT / PAGE];
  size_t size = piece.end - piece.start, count = pages_in(size);
  scatter memory = memory_of(window, piece.start, piece.end);
  if (!slot || pwritev(window->descriptor, memory.parts, SCATTER_PARTS,
                       pages_at(window, slot, piece)) != (ssize_t)size)
    return;
  for (size_t i = 0; i < count; i++)
    checksums[i] = checksum_of(window, piece.start + i * PAGE);
  (void)!pwrite(window->descriptor, checksums, count * WORD, checksums_at(slot, piece));
}

/* ---- Room ---- */

static bool add_slot(window *window, cache_ledger *ledger, uint64_t segment) {
  struct stat status = {0};
  if (window->descriptor >= 0 && fstat(window->descriptor, &status))
    return false;
  uint64_t slot = MAX((uint64_t)status.st_size, directory_size(window));
  uint64_t end = slot + slot_size(window, segment);
  if (!ledger_charge(ledger, end - status.st_size))
    return false;
  if (window->descriptor < 0)
    window->descriptor = cache_folder_file(window->folder, window->identity, true);
  bool is_added = window->descriptor >= 0 &&
                  write_word(window, end - WORD, tag_of(window, segment)) &&
                  write_word(window, segment * WORD, slot);
  note_slot(window, segment, is_added ? slot : 0);
  return is_added;
}

/* Gives the missing pages their slots, as far as there is room. False if none of them has one. */
static bool make_room(window *window) {
  uint64_t first = window->missing_start / SEGMENT, last = (window->missing_end - 1) / SEGMENT;
  uint64_t segment = first;
  while (segment <= last && find_slot(window, segment))
    segment++;
  cache_ledger ledger;
  if (segment <= last && ledger_take(window->folder, &ledger)) {
    if (window->descriptor < 0)
      window->descriptor = cache_folder_file(window->folder, window->identity, false);
    while (segment <= last && (find_slot(window, segment) || add_slot(window, &ledger, segment)))
      segment++;
    ledger_drop(&ledger);
  }
  bool has_slot = segment > first;
  while (!has_slot && segment <= last)
    has_slot = find_slot(window, segment++);
  return has_slot;
}

/* ---- Reading ---- */

static void lay_out(window *window, uint64_t offset, uint8_t *to, size_t size) {
  uint64_t end = offset + size;
  window->missing_start = window->start = offset / PAGE * PAGE;
  window->missing_end = window->end = MIN(pages_in(end) * PAGE, window->identity.size);
  uint64_t inner_start = MIN(pages_in(offset) * PAGE, window->end);
  uint64_t inner_end = MAX(end / PAGE * PAGE, inner_start);
  window->memory = (scatter){{{window->first_page, inner_start - window->start},
                              {to + MIN(inner_start - offset, size), inner_end - inner_start},
                              {window->last_page, window->end - inner_end}}};
}

static void hand_over_edges(const window *window, uint64_t offset, uint8_t *to, size_t size) {
  const struct iovec *parts = window->memory.parts;
  size_t before = offset - window->start, first_size = MIN(parts[0].iov_len - before, size);
  memcpy(to, window->first_page + before, first_size);
  size_t done = first_size + parts[1].iov_len;
  memcpy(to + done, window->last_page, size - done);
}

static int fill(window *window, uint64_t offset, size_t size, cache_source *source, void *context) {
  /* Only the bytes that were asked for are locked, so neighbours who share a page don't queue. */
  uint64_t start = MAX(window->missing_start, offset),
           end = MIN(window->missing_end, offset + size);
  cache_lock(window->descriptor, start, end - start);
  if (load(window))
    return 0;
  start = window->missing_start;
  end = window->missing_end;
  int failure = source(context, start, memory_of(window, start, end));
  for (; !failure && start < end; start = piece_at(start, end).end)
    store_piece(window, piece_at(start, end));
  return failure;
}

int cache_read(cache_folder *folder, io_identity identity, uint64_t offset, void *to, size_t size,
               cache_source *source, void *context) {
  static _Thread_local unsigned hits;
  window window = {.folder = folder,
                   .identity = identity,
                   .descriptor = cache_folder_file(folder, identity, false)};
  lay_out(&window, offset, to, size);
  bool is_hit = load(&window), is_kept = is_hit || make_room(&window);
  if (is_hit && hits++ % TOUCH_SHARE == 0)
    futimens(window.descriptor, NULL);
  int failure = is_hit    ? 0
                : is_kept ? fill(&window, offset, size, source, context)
                          : source(context, offset, scatter_of(to, size));
  if (is_kept && !failure)
    hand_over_edges(&window, offset, to, size);
  if (window.descriptor >= 0)
    cache_unlock_and_close(window.descriptor);
  return failure;
}
