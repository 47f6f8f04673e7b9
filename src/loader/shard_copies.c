#include "loader/shard_copies.h"

#include <stdlib.h>

#include "format/shard_reader.h"

enum { PIECE_SIZE = 1 << 20 };
enum { PIECE_EMPTY, PIECE_CLAIMED, PIECE_HELD }; /* one that fails stays claimed */

typedef struct {
  shard_reader *shard;
  uint8_t *bytes;
  atomic_uchar *pieces;
} shard_copy;

struct shard_copies {
  const stoker_dataset *dataset;
  atomic_bool is_distrusted;
  size_t count;
  shard_copy shards[];
};

shard_copies *shard_copies_create(const stoker_dataset *dataset) {
  size_t count = store_manifest(dataset->store)->shard_count;
  shard_copies *copies = calloc(1, sizeof *copies + count * sizeof *copies->shards);
  if (!copies)
    return NULL;
  copies->dataset = dataset;
  while (copies->count < count) {
    shard_reader *shard = store_shard(dataset->store, copies->count);
    shard_copy *copy = &copies->shards[copies->count++];
    *copy = (shard_copy){shard, malloc(shard->entry->bytes),
                         calloc(shard->entry->bytes / PIECE_SIZE + 1, sizeof *copy->pieces)};
    if (!copy->bytes || !copy->pieces) {
      shard_copies_destroy(copies);
      return NULL;
    }
  }
  return copies;
}

void shard_copies_destroy(shard_copies *copies) {
  for (size_t i = 0; copies && i < copies->count; i++) {
    free(copies->shards[i].bytes);
    free(copies->shards[i].pieces);
  }
  free(copies);
}

static bool holds_piece(shard_copy *copy, uint64_t number) {
  unsigned char state = atomic_load(&copy->pieces[number]);
  if (state != PIECE_EMPTY ||
      !atomic_compare_exchange_strong(&copy->pieces[number], &state, PIECE_CLAIMED))
    return state == PIECE_HELD;
  uint64_t offset = number * PIECE_SIZE;
  size_t size = MIN(copy->shard->entry->bytes - offset, PIECE_SIZE);
  if (shard_read(copy->shard, offset, copy->bytes + offset, size, NULL) != STOKER_OK)
    return false;
  atomic_store(&copy->pieces[number], PIECE_HELD);
  return true;
}

/* A record's reader asks only for bytes within the record, which lies within the shard. */
static stoker_status read_copy(void *context, uint64_t offset, void *to, size_t size,
                               stoker_error *error) {
  shard_copy *copy = context;
  for (uint64_t piece = offset / PIECE_SIZE; piece * PIECE_SIZE < offset + size; piece++)
    if (!holds_piece(copy, piece))
      return shard_read(copy->shard, offset, to, size, error);
  memcpy(to, copy->bytes + offset, size);
  return STOKER_OK;
}

bool shard_copies_find(void *context, const sample *sample, store_row *row) {
  shard_copies *copies = context;
  if (atomic_load(&copies->is_distrusted) ||
      dataset_find(copies->dataset, sample->index, row, NULL) != STOKER_OK)
    return false;
  row->place.shard = &copies->shards[((const shard_reader *)row->place.shard)->number];
  row->place.read = read_copy;
  return true;
}

void shard_copies_distrust(shard_copies *copies) {
  if (copies)
    atomic_store(&copies->is_distrusted, true);
}
