#include "loader/read_ahead.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/threads.h"
#include "loader/stretch_queue.h"

/* What a reader is at, for a timeout to name. */
typedef struct pending_read {
  LIST_ENTRY(pending_read) links;
  int64_t record; /* the first, or -1 */
} pending_read;

struct read_ahead {
  const stoker_dataset *dataset;
  atomic_bool stopping;

  pthread_mutex_t lock; /* of all below */
  pthread_cond_t has_task, has_more;
  uint64_t pass;
  stretch_queue queue; /* its policy never changes, and needs no lock */
  uint64_t bytes_read;
  LIST_HEAD(, pending_read) pending; /* the newest first */

  thread_pool readers[MOST_READERS]; /* of one thread each */
  int started, idle, busy, most_busy, waiting_workers;
};

/* ---- Readers. Down to the public calls, all is entered and left with the lock held. ---- */

static held_stretch *find_task(read_ahead *self) {
  if (self->busy >= self->most_busy)
    return NULL;
  held_stretch *to_plan = stretch_queue_to_plan(&self->queue),
               *to_fetch = stretch_queue_to_fetch(&self->queue);
  /* Requests can overlap, so the next stretch is planned early. A disk has one arm. */
  return to_plan && (self->queue.policy.is_remote || !to_fetch) ? to_plan : to_fetch;
}

static void *read_on(void *context);

static stoker_status start_reader(read_ahead *self, stoker_error *error) {
  thread_pool *reader = &self->readers[self->started];
  stoker_status status = thread_pool_start(reader, 1, "stoker-read", read_on, self, error);
  if (status == STOKER_OK) {
    self->started++;
    self->idle++;
  } else {
    thread_pool_join(reader);
  }
  return status;
}

static int tasks_left(const held_stretch *held) {
  if (held->stage == LAID_OUT)
    return held->stretch.extent_count - held->next_extent;
  return held->stage == TO_DRAW ? 1 : held->stretch.group_count - held->next_group;
}

/* Call after any change. Each reader that gets a task calls it again, and so wakes more. Waking
 * one at a time would take hundreds of turns of a busy scheduler. */
static void go_on(read_ahead *self) {
  enum { MOST_WOKEN = 16 };
  stretch_queue_move_on(&self->queue);
  const held_stretch *held = find_task(self);
  int wanted = held ? MIN(MIN(tasks_left(held), self->most_busy - self->busy), MOST_WOKEN) : 0;
  for (int i = 0; i < MIN(wanted, self->idle); i++)
    pthread_cond_signal(&self->has_task);
  while (self->idle < wanted) {
    if (start_reader(self, NULL) != STOKER_OK) {
      self->most_busy = self->started;
      return;
    }
  }
}

typedef struct {
  int64_t started;
  int others;
} task_timing;

static task_timing leave_lock(read_ahead *self) {
  int others = self->busy - 1;
  go_on(self);
  pthread_mutex_unlock(&self->lock);
  return (task_timing){clock_now(), others};
}

static void enter_lock(read_ahead *self, task_timing timing, size_t bytes) {
  int64_t spent = clock_now() - timing.started;
  pthread_mutex_lock(&self->lock);
  self->bytes_read += bytes;
  self->most_busy =
      read_policy_readers(&self->queue.policy, self->most_busy, MIN(timing.others, self->busy - 1),
                          bytes, spent, self->waiting_workers > 0);
}

static void lay_out(read_ahead *self, held_stretch *held) {
  pthread_mutex_unlock(&self->lock);
  stretch_lay_out(&held->stretch, &self->queue.policy.rules, self->queue.policy.record_memory / 2);
  pthread_mutex_lock(&self->lock);
  held->stage = LAID_OUT;
  pthread_cond_broadcast(&self->has_more);
}

static void prepare(read_ahead *self, held_stretch *held) {
  if (held->stage == TO_DRAW) {
    held->stage = DRAWING;
    sample_order order = self->queue.order;
    (void)leave_lock(self);
    stretch_draw(&held->stretch, self->dataset, &order, &self->queue.policy.rules);
    pthread_mutex_lock(&self->lock);
    held->stage = LOOKING_UP;
  } else {
    int32_t group = held->next_group++;
    task_timing timing = leave_lock(self);
    stretch_look_up(&held->stretch, self->dataset, &self->queue.policy.rules, group);
    enter_lock(self, timing, 0);
    held->groups_done++;
  }
  if (held->groups_done == held->stretch.group_count)
    lay_out(self, held);
}

static void fetch(read_ahead *self, held_stretch *held) {
  extent *extent = &held->stretch.extents[held->next_extent++];
  size_t buffer_size = extent_buffer_size(extent, &self->queue.policy.rules);
  bool is_held = false;
  if (stretch_queue_place(&self->queue, held, extent)) {
    self->queue.in_buffers += buffer_size;
    task_timing timing = leave_lock(self);
    is_held = stretch_fetch(&held->stretch, extent, &self->queue.policy.rules);
    enter_lock(self, timing, is_held ? extent->span : 0);
    self->queue.in_buffers -= buffer_size;
  }
  extent->state = is_held ? EXTENT_HELD : EXTENT_MISSING;
  pthread_cond_broadcast(&self->has_more);
}

static int64_t next_record(const held_stretch *held) {
  const stretch *stretch = &held->stretch;
  if (held->stage == TO_DRAW)
    return -1;
  int32_t first = held->stage == LAID_OUT ? stretch->extents[held->next_extent].first
                                          : stretch->groups[held->next_group];
  return (int64_t)stretch->sorted[first].record;
}

static void do_task(read_ahead *self, held_stretch *held) {
  pending_read own = {.record = next_record(held)};
  LIST_INSERT_HEAD(&self->pending, &own, links);
  (held->stage == LAID_OUT ? fetch : prepare)(self, held);
  LIST_REMOVE(&own, links);
}

static void *read_on(void *context) {
  read_ahead *self = context;
  io_give_up_when(&self->stopping);
  pthread_mutex_lock(&self->lock);
  while (!self->stopping) {
    held_stretch *held = find_task(self);
    if (!held) {
      pthread_cond_wait(&self->has_task, &self->lock);
      continue;
    }
    self->idle--, self->busy++, held->users++;
    do_task(self, held);
    self->idle++, self->busy--, held->users--;
    stretch_queue_move_on(&self->queue);
  }
  pthread_mutex_unlock(&self->lock);
  return NULL;
}

/* ---- Passes ---- */

static void end_pass(read_ahead *self) {
  self->pass++;
  stretch_queue_drop(&self->queue);
  pthread_cond_broadcast(&self->has_more);
}

static void end_loan(read_ahead *self, record_loan *loan) {
  held_stretch *held = loan->stretch;
  loan->stretch = NULL;
  if (held && !--held->users && (!held->unborrowed || held->is_dropped))
    go_on(self);
}

/* ---- Public calls ---- */

stoker_status read_ahead_create(const stoker_dataset *dataset, const read_policy *policy,
                                read_ahead **created, stoker_error *error) {
  read_ahead *self = calloc(1, sizeof *self);
  if (!self)
    return FAIL_MEMORY(error);
  self->dataset = dataset;
  self->queue.policy = *policy;
  self->most_busy = read_policy_first_readers(policy);
  self->queue.ring =
      (byte_ring){.data = malloc(policy->record_memory), .size = policy->record_memory};
  pthread_mutex_init(&self->lock, NULL);
  condition_init(&self->has_task);
  condition_init(&self->has_more);
  pthread_mutex_lock(&self->lock);
  stoker_status status = self->queue.ring.data
                             ? start_reader(self, error)
                             : FAIL(error, STOKER_ERROR_MEMORY, "out of memory. Lower read_ahead.");
  pthread_mutex_unlock(&self->lock);
  if (status == STOKER_OK)
    *created = self;
  else
    read_ahead_close(self);
  return status;
}

void read_ahead_close(read_ahead *self) {
  if (!self)
    return;
  pthread_mutex_lock(&self->lock);
  end_pass(self);
  self->stopping = true;
  pthread_cond_broadcast(&self->has_task);
  pthread_mutex_unlock(&self->lock);
  for (int i = 0; i < self->started; i++)
    thread_pool_join(&self->readers[i]);
  pthread_cond_destroy(&self->has_more);
  pthread_cond_destroy(&self->has_task);
  pthread_mutex_destroy(&self->lock);
  free(self->queue.ring.data);
  free(self);
}

read_pass read_ahead_restart(read_ahead *self, const sample_order *order, order_place place) {
  pthread_mutex_lock(&self->lock);
  end_pass(self);
  stretch_queue_restart(&self->queue, order, place);
  go_on(self);
  read_pass pass = {self, self->pass};
  pthread_mutex_unlock(&self->lock);
  return pass;
}

void read_ahead_cancel(read_pass pass) {
  if (!pass.from)
    return;
  pthread_mutex_lock(&pass.from->lock);
  if (pass.number == pass.from->pass)
    end_pass(pass.from);
  pthread_mutex_unlock(&pass.from->lock);
}

void read_ahead_enter(read_ahead *self, int64_t epoch, bool has_delivered) {
  pthread_mutex_lock(&self->lock);
  self->queue.has_delivered |= has_delivered;
  self->queue.epoch = MAX(self->queue.epoch, epoch);
  go_on(self);
  pthread_mutex_unlock(&self->lock);
}

int64_t read_ahead_reach(const read_ahead *self) {
  return self->queue.policy.reach;
}

int64_t read_ahead_awaited(read_ahead *self) {
  int64_t record = -1;
  pthread_mutex_lock(&self->lock);
  for (const pending_read *each = LIST_FIRST(&self->pending); each && self->waiting_workers;
       each = LIST_NEXT(each, links))
    record = each->record < 0 ? record : each->record;
  pthread_mutex_unlock(&self->lock);
  return record;
}

uint64_t read_ahead_bytes(read_ahead *self) {
  pthread_mutex_lock(&self->lock);
  uint64_t bytes = self->bytes_read;
  pthread_mutex_unlock(&self->lock);
  return bytes;
}

/* A record's reader asks only for bytes within the record. */
static stoker_status read_borrowed(void *context, uint64_t offset, void *to, size_t size,
                                   stoker_error *error) {
  (void)error;
  record_loan *loan = context;
  memcpy(to, loan->record + (offset - loan->offset), size);
  loan->bytes_copied += size;
  return STOKER_OK;
}

bool read_ahead_borrow(void *context, const sample *sample, store_row *row) {
  record_loan *loan = context;
  read_ahead *self = loan->pass.from;
  held_stretch *held = NULL;
  int32_t turn = 0;
  pthread_mutex_lock(&self->lock);
  end_loan(self, loan);
  while (loan->pass.number == self->pass &&
         !(held = stretch_queue_settled(&self->queue, sample->place, &turn))) {
    int64_t started = clock_now();
    self->waiting_workers++;
    pthread_cond_wait(&self->has_more, &self->lock);
    self->waiting_workers--;
    loan->nanoseconds_waited += clock_now() - started;
  }
  const extent *extent = held ? stretch_extent_of(&held->stretch, turn) : NULL;
  bool is_held = extent && extent->state == EXTENT_HELD;
  if (held) {
    held->unborrowed--, held->users++;
    loan->stretch = held;
  }
  pthread_mutex_unlock(&self->lock);
  if (!is_held)
    return false;
  loan->record = stretch_row(&held->stretch, turn, row);
  loan->offset = row->place.offset;
  row->record = dataset_record(self->dataset, sample->index);
  row->place.read = read_borrowed;
  row->place.shard = loan;
  return true;
}

void read_ahead_return(record_loan *loan) {
  if (!loan->stretch)
    return;
  read_ahead *self = loan->pass.from;
  pthread_mutex_lock(&self->lock);
  end_loan(self, loan);
  pthread_mutex_unlock(&self->lock);
}
