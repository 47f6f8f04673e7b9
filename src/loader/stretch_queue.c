#include "loader/stretch_queue.h"

static held_stretch *held_at(stretch_queue *self, int age) {
  return &self->held[(self->oldest + age) % MOST_STRETCHES];
}

/* Where `head` would be after that. A piece never wraps around. */
static uint64_t ring_head_after(const byte_ring *ring, size_t size) {
  uint64_t room = ring->size - ring->head % ring->size;
  return ring->head + (size > room ? room : 0) + size;
}

static bool ring_fits(const byte_ring *ring, size_t size) {
  return ring_head_after(ring, size) - ring->tail <= ring->size;
}

static void move_cursor(stretch_queue *self, order_place place) {
  const sample_order *order = &self->order;
  self->cursor = place;
  self->left = MIN(order_samples(order, place.position),
                   order_batches(order, place.position) * order->batch_size);
}

/* In samples. 0 if the next may not be read yet. */
static int64_t next_stretch_length(const stretch_queue *self) {
  const sample_order *order = &self->order;
  int64_t length = MIN(self->left, self->next_length), own = self->cursor.position + order->rank;
  if (order->in_blocks && own < order->size) {
    int64_t end = blocks_round_end(order_blocks(order, self->cursor.epoch), own);
    if (end < order->size)
      length = MIN(length, divide_up(end - own, order->world_size));
  }
  if (self->cursor.epoch <= self->epoch)
    return length;
  int64_t reachable = self->policy.reach - self->cursor.position / order->world_size;
  return self->cursor.epoch == self->epoch + 1 ? MIN(length, reachable) : 0;
}

/* One is planned at a time, so that no two threads fetch the same index pages. */
static void add_stretch(stretch_queue *self) {
  if (!self->is_running || self->count == self->policy.stretches)
    return;
  const held_stretch *last = self->count ? held_at(self, self->count - 1) : NULL;
  if (last && !last->is_dropped && last->stage != LAID_OUT)
    return;
  int32_t length = (int32_t)next_stretch_length(self);
  if (length <= 0)
    return;
  *held_at(self, self->count++) =
      (held_stretch){.stretch = {.place = self->cursor, .count = length}, .unborrowed = length};
  self->next_length = MIN(2 * self->next_length, self->policy.longest_stretch);
  self->cursor.position += (int64_t)length * self->order.world_size;
  self->left -= length;
  if (!self->left)
    move_cursor(self, (order_place){self->cursor.epoch + 1, 0});
}

static void free_used_stretches(stretch_queue *self) {
  for (; self->count; self->count--) {
    held_stretch *oldest = held_at(self, 0);
    if (oldest->users || (oldest->unborrowed && !oldest->is_dropped))
      return;
    self->ring.tail = MAX(self->ring.tail, oldest->ring_end);
    stretch_free(&oldest->stretch);
    self->oldest = (self->oldest + 1) % MOST_STRETCHES;
  }
  self->ring.head = self->ring.tail = 0;
}

void stretch_queue_move_on(stretch_queue *self) {
  free_used_stretches(self);
  add_stretch(self);
}

void stretch_queue_drop(stretch_queue *self) {
  for (int age = 0; age < self->count; age++)
    held_at(self, age)->is_dropped = true;
  self->is_running = false;
  free_used_stretches(self);
}

void stretch_queue_restart(stretch_queue *self, const sample_order *order, order_place place) {
  self->is_running = true;
  self->has_delivered = false;
  self->order = *order;
  self->epoch = place.epoch;
  self->next_length = self->policy.first_stretch;
  move_cursor(self, order_next_with_batch(order, place));
}

held_stretch *stretch_queue_to_plan(stretch_queue *self) {
  held_stretch *last = self->count ? held_at(self, self->count - 1) : NULL;
  if (!last || last->is_dropped)
    return NULL;
  bool has_group = last->stage == LOOKING_UP && last->next_group < last->stretch.group_count;
  return last->stage == TO_DRAW || has_group ? last : NULL;
}

held_stretch *stretch_queue_to_fetch(stretch_queue *self) {
  for (int age = 0; age < self->count; age++) {
    held_stretch *held = held_at(self, age);
    if (held->is_dropped || held->stage != LAID_OUT ||
        held->next_extent == held->stretch.extent_count)
      continue;
    const extent *next = &held->stretch.extents[held->next_extent];
    /* A second window would compete with the first batch, and be lost if a state is restored. */
    bool is_early = self->order.in_blocks && !self->has_delivered;
    /* For the oldest, no room will come. */
    bool has_room = age == 0 || (!is_early && ring_fits(&self->ring, next->size));
    bool has_gap_room =
        self->in_buffers + extent_buffer_size(next, &self->policy.rules) <= self->policy.gap_memory;
    return has_room && has_gap_room ? held : NULL;
  }
  return NULL;
}

bool stretch_queue_place(stretch_queue *self, held_stretch *held, extent *extent) {
  byte_ring *ring = &self->ring;
  if (!ring_fits(ring, extent->size))
    return false;
  held->ring_end = ring->head = ring_head_after(ring, extent->size);
  extent->data = ring->data + (ring->head - extent->size) % ring->size;
  return true;
}

held_stretch *stretch_queue_settled(stretch_queue *self, order_place place, int32_t *turn) {
  for (int age = 0; age < self->count; age++) {
    held_stretch *held = held_at(self, age);
    const stretch *stretch = &held->stretch;
    int64_t offset = place.position - stretch->place.position;
    if (held->is_dropped || place.epoch != stretch->place.epoch || offset < 0 ||
        offset >= (int64_t)stretch->count * self->order.world_size)
      continue;
    if (held->stage != LAID_OUT)
      return NULL;
    *turn = (int32_t)(offset / self->order.world_size);
    const extent *extent = stretch_extent_of(stretch, *turn);
    return extent && extent->state == EXTENT_COMING ? NULL : held;
  }
  return NULL;
}
