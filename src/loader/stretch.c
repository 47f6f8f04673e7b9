#include "loader/stretch.h"

#include <stdlib.h>

#include "format/shard_reader.h"

/* Index pages between two that are needed are read too, if they are this few. */
enum { INDEX_GAP_RECORDS = 4 * PAGE_RECORDS };

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_record(const void *first, const void *second) {
  const wanted_record *a = first, *b = second;
  return a->record == b->record ? COMPARE(a->turn, b->turn) : COMPARE(a->record, b->record);
}

static int by_first_turn(const void *first, const void *second) {
  return COMPARE(((const extent *)first)->first_turn, ((const extent *)second)->first_turn);
}

/* ---- Index rows ---- */

static void split_into_groups(stretch *self, store *store, const stretch_rules *rules) {
  uint64_t run_end = 0;
  for (int32_t i = 0; i < self->count; i++) {
    uint64_t record = self->sorted[i].record;
    if (record >= run_end ||
        (!rules->wide_index && record - self->sorted[i - 1].record > INDEX_GAP_RECORDS)) {
      run_end = store_index_run(store, record).end;
      self->groups[self->group_count++] = i;
    }
  }
  self->groups[self->group_count] = self->count;
}

void stretch_draw(stretch *self, const stoker_dataset *dataset, const sample_order *order,
                  const stretch_rules *rules) {
  size_t count = self->count;
  self->sorted = malloc(count * sizeof *self->sorted);
  self->found = calloc(count, sizeof *self->found);
  self->columns = malloc(count * dataset->schema->columns_size + 1);
  self->groups = malloc((count + 1) * sizeof *self->groups);
  self->extents = malloc(count * sizeof *self->extents);
  if (!self->sorted || !self->found || !self->columns || !self->groups || !self->extents)
    return;

  sample_order unmapped = *order;
  unmapped.as_stored = NULL;
  for (int32_t turn = 0; turn < self->count; turn++) {
    int64_t sorted_index = order_sample(&unmapped, self->place, turn).index;
    int64_t index = order->as_stored ? order->as_stored[sorted_index] : sorted_index;
    self->sorted[turn] = (wanted_record){dataset_record(dataset, index), sorted_index, turn};
  }
  qsort(self->sorted, count, sizeof *self->sorted, by_record);
  split_into_groups(self, dataset->store, rules);
}

void stretch_look_up(stretch *self, const stoker_dataset *dataset, const stretch_rules *rules,
                     int32_t group) {
  const wanted_record *first = self->sorted + self->groups[group];
  const wanted_record *end = self->sorted + self->groups[group + 1];
  record_range records = rules->wide_index ? store_index_run(dataset->store, first->record)
                                           : (record_range){first->record, end[-1].record + 1};
  if (store_load_index(dataset->store, records, NULL) != STOKER_OK)
    return;
  for (const wanted_record *wanted = first; wanted < end; wanted++) {
    store_row row;
    stoker_status status = store_find(dataset->store, wanted->record, &row, NULL);
    if (status != STOKER_OK && status != STOKER_ERROR_CORRUPT)
      return;
    if (status != STOKER_OK)
      continue;
    size_t columns_size = row.place.columns_size;
    self->found[wanted->turn].place = row.place;
    memcpy(self->columns + wanted->turn * columns_size, row.columns, columns_size);
  }
}

/* ---- Extents ---- */

static found_record *found_at(const stretch *self, int32_t sorted) {
  return &self->found[self->sorted[sorted].turn];
}

static bool repeats(const stretch *self, const extent *extent, int32_t sorted) {
  return sorted > extent->first && self->sorted[sorted].record == self->sorted[sorted - 1].record;
}

static bool can_extend(const stretch *self, const extent *extent, const stretch_rules *rules) {
  const wanted_record *next = &self->sorted[extent->end];
  const record_place *place = &found_at(self, extent->end)->place;
  uint64_t end = extent->offset + extent->span;
  if (!place->read || place->shard != extent->shard)
    return false;
  if (repeats(self, extent, extent->end))
    return true;
  if (place->offset < end || place->offset + place->size - extent->offset > rules->longest_extent)
    return false;
  return place->offset == end ||
         (place->offset - end <= rules->longest_gap &&
          llabs(next->sorted_index - next[-1].sorted_index) <= rules->nearness);
}

static void extend(const stretch *self, extent *extent) {
  int32_t next = extent->end++;
  found_record *found = found_at(self, next);
  extent->first_turn = MIN(extent->first_turn, self->sorted[next].turn);
  if (repeats(self, extent, next)) {
    found->at = found_at(self, next - 1)->at;
    return;
  }
  found->at = extent->size;
  extent->size += found->place.size;
  extent->span = (uint32_t)(found->place.offset + found->place.size - extent->offset);
}

void stretch_lay_out(stretch *self, const stretch_rules *rules, size_t largest) {
  if (!self->group_count)
    return;
  for (int32_t next = 0; next < self->count;) {
    const record_place *place = &found_at(self, next)->place;
    if (!place->read || place->size > largest) {
      next++;
      continue;
    }
    extent *added = &self->extents[self->extent_count++];
    *added = (extent){.shard = place->shard,
                      .offset = place->offset,
                      .first = next,
                      .end = next,
                      .first_turn = INT32_MAX};
    do
      extend(self, added);
    while (added->end < self->count && can_extend(self, added, rules));
    next = added->end;
  }
  if (!rules->in_file_order)
    qsort(self->extents, self->extent_count, sizeof *self->extents, by_first_turn);
  for (const extent *each = self->extents; each < self->extents + self->extent_count; each++)
    for (int32_t i = each->first; i < each->end; i++)
      found_at(self, i)->extent = each;
}

/* `piece` holds the shard's bytes from `offset` on. */
static void keep_records(const stretch *self, const extent *extent, uint64_t offset,
                         byte_span piece) {
  for (int32_t i = extent->first; i < extent->end; i++) {
    const found_record *found = found_at(self, i);
    uint64_t start = MAX(found->place.offset, offset);
    uint64_t end = MIN(found->place.offset + found->place.size, offset + piece.size);
    if (start < end)
      memcpy(extent->data + found->at + (start - found->place.offset),
             piece.data + (start - offset), end - start);
  }
}

bool stretch_fetch(const stretch *self, const extent *extent, const stretch_rules *rules) {
  size_t room = extent_buffer_size(extent, rules);
  if (!room)
    return shard_read(extent->shard, extent->offset, extent->data, extent->size, NULL) == STOKER_OK;
  uint8_t *buffer = malloc(room);
  bool is_read = buffer;
  for (uint64_t at = extent->offset, end = at + extent->span; is_read && at < end; at += room) {
    byte_span piece = {buffer, MIN(end - at, room)};
    is_read = shard_read(extent->shard, at, buffer, piece.size, NULL) == STOKER_OK;
    if (is_read)
      keep_records(self, extent, at, piece);
  }
  free(buffer);
  return is_read;
}

const uint8_t *stretch_row(const stretch *self, int32_t turn, store_row *row) {
  const found_record *found = &self->found[turn];
  size_t columns_size = found->place.columns_size;
  row->place = found->place;
  memcpy(row->columns, self->columns + turn * columns_size, columns_size);
  return found->extent->data + found->at;
}

void stretch_free(stretch *self) {
  free(self->sorted);
  free(self->found);
  free(self->columns);
  free(self->groups);
  free(self->extents);
}
