/* The stretches that a rank holds, oldest first, and the ring that their records lie in. It says
 * what may be done next, and reads nothing. Its owner lets one thread at a time use it. */
#ifndef STOKER_LOADER_STRETCH_QUEUE_H
#define STOKER_LOADER_STRETCH_QUEUE_H

#include "loader/read_policy.h"

typedef enum { TO_DRAW, DRAWING, LOOKING_UP, LAID_OUT } stretch_stage;

typedef struct held_stretch {
  stretch stretch;
  stretch_stage stage;
  int32_t next_group, groups_done, next_extent;
  int32_t unborrowed;
  int users; /* loans, and readers at work on it */
  bool is_dropped;
  uint64_t ring_end; /* the ring's `head` after its last extent */
} held_stretch;

/* Memory that is given back in the order that it was taken. Both counts grow until it is empty. */
typedef struct {
  uint8_t *data;
  uint64_t size, head, tail;
} byte_ring;

/* Set the policy, and the ring's data and size, and the rest to zeros. */
typedef struct {
  read_policy policy;
  byte_ring ring;
  size_t in_buffers; /* bytes, for the extents with gaps that are being read */

  bool is_running, has_delivered; /* since the restart */
  sample_order order;
  int64_t epoch;       /* the loader's */
  order_place cursor;  /* where the next stretch starts */
  int64_t left;        /* of the cursor's epoch, in samples */
  int32_t next_length; /* of a stretch */

  held_stretch held[MOST_STRETCHES];
  int oldest, count;
} stretch_queue;

/* Drops all stretches, and adds none until it is restarted. Each is freed once it has no users. */
void stretch_queue_drop(stretch_queue *self);
void stretch_queue_restart(stretch_queue *self, const sample_order *order, order_place place);

/* Frees the stretches that are used up, and adds one if it may. */
void stretch_queue_move_on(stretch_queue *self);

/* These two give NULL if no stretch has such a task now. */
held_stretch *stretch_queue_to_plan(stretch_queue *self);
held_stretch *stretch_queue_to_fetch(stretch_queue *self);

/* Sets the extent's data. False if the ring has no room. */
bool stretch_queue_place(stretch_queue *self, held_stretch *held, extent *extent);

/* The stretch that has the sample, once its record has come or is known not to. Else NULL. */
held_stretch *stretch_queue_settled(stretch_queue *self, order_place place, int32_t *turn);

#endif
