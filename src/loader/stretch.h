/* Some consecutive samples of one rank, with their index rows, and the extents of the shards that
 * hold their records. It is made in steps that take no lock: draw, look up each group, lay out,
 * fetch each extent. Groups and extents may each go to another thread. Nothing here fails: what
 * can't be had is left out, and the worker that reads it alone then finds whose fault it is. */
#ifndef STOKER_LOADER_STRETCH_H
#define STOKER_LOADER_STRETCH_H

#include "loader/dataset.h"
#include "loader/order.h"

/* What to read together. */
typedef struct {
  uint32_t longest_extent, longest_gap; /* in bytes */
  uint32_t gappy_piece;                 /* an extent with gaps passes through a buffer this large */
  /* A gap is read through only between samples this near in the data set's sorted order. */
  int64_t nearness;
  bool wide_index;    /* take whole runs of the index, for later stretches */
  bool in_file_order; /* extents are fetched so, and not as they are needed */
} stretch_rules;

typedef enum { EXTENT_COMING, EXTENT_HELD, EXTENT_MISSING } extent_state;

typedef struct {
  void *shard;
  uint64_t offset;
  uint32_t span, size; /* with and without its gaps */
  int32_t first, end;  /* among the sorted samples */
  int32_t first_turn;
  extent_state state; /* these two are the caller's to set */
  uint8_t *data;
} extent;

typedef struct {
  uint64_t record;
  int64_t sorted_index;
  int32_t turn; /* its number among the stretch's samples */
} wanted_record;

typedef struct {
  record_place place; /* `read` is NULL if the row was not found */
  const extent *extent;
  uint32_t at; /* in the extent's data */
} found_record;

/* Set the first two, and the rest to zeros. */
typedef struct {
  order_place place; /* as of a batch */
  int32_t count;

  wanted_record *sorted;
  found_record *found; /* by turn, as are the columns */
  uint8_t *columns;
  int32_t *groups; /* where each starts in `sorted`, and then the end */
  extent *extents;
  int32_t group_count, extent_count;
} stretch;

/* The most that a stretch holds for a sample, beside its record and its columns. */
enum {
  STRETCH_BOOKKEEPING =
      sizeof(wanted_record) + sizeof(found_record) + sizeof(int32_t) + sizeof(extent)
};

void stretch_draw(stretch *self, const stoker_dataset *dataset, const sample_order *order,
                  const stretch_rules *rules);
void stretch_look_up(stretch *self, const stoker_dataset *dataset, const stretch_rules *rules,
                     int32_t group);

/* Leaves out records of more than `largest` bytes. */
void stretch_lay_out(stretch *self, const stretch_rules *rules, size_t largest);

/* Fills `extent->data`, which has room for its size. False if that failed. */
bool stretch_fetch(const stretch *self, const extent *extent, const stretch_rules *rules);

/* The memory that fetching takes meanwhile. */
static inline size_t extent_buffer_size(const extent *extent, const stretch_rules *rules) {
  return extent->span > extent->size ? MIN(extent->span, rules->gappy_piece) : 0;
}

/* NULL if no extent has that sample. */
static inline const extent *stretch_extent_of(const stretch *self, int32_t turn) {
  return self->extent_count ? self->found[turn].extent : NULL;
}

/* For a sample whose extent is held: sets all of the row but its record's number, and gives the
 * record's bytes. */
const uint8_t *stretch_row(const stretch *self, int32_t turn, store_row *row);

void stretch_free(stretch *self);

#endif
