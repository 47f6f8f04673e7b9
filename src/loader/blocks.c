#include "loader/blocks.h"

#include "base/bytes.h"
#include "base/permutation.h"
#include "base/random.h"

enum {
  LANES = 64,
  /* A hard disk reads this in the time of about nine seeks. */
  BLOCK_BYTES = 8 << 20,
  /* One window is used while the next is read, and the rest is for records above the usual size. */
  WINDOWS_IN_MEMORY = 3,
  RECORD_BOOKKEEPING = 128,
  FEWEST_BLOCKS_IN_WINDOW = 4,
  FEWEST_BLOCKS_FOR_RANK = 32,
  LONGEST_WINDOW = 1 << 18
};

enum { FOR_ROTATION, FOR_BLOCKS, FOR_ROUNDS };
enum { FOR_TURNS, FOR_LANES };

block_plan blocks_plan(int64_t size, int64_t ranks, uint64_t record_size, uint64_t memory) {
  uint64_t fitting = memory / WINDOWS_IN_MEMORY / (record_size + RECORD_BOOKKEEPING);
  int64_t window = (int64_t)MAX(MIN(fitting, LONGEST_WINDOW), 1);
  int64_t block = (int64_t)(BLOCK_BYTES / MAX(record_size, 1));
  block = MIN(block, window / FEWEST_BLOCKS_IN_WINDOW);
  block = MAX(MIN(block, size / ranks / FEWEST_BLOCKS_FOR_RANK), 1);
  return (block_plan){
      .size = size, .ranks = ranks, .block = block, .window = window - window % block};
}

/* ---- Which round a position is in ---- */

static block_round whole_round(const block_plan *plan, int64_t start, int64_t end) {
  return (block_round){start, end, end, plan->ranks};
}

/* It is read while the epoch before still runs, perhaps for nothing, so it is short. */
static int64_t first_round_size(const block_plan *plan) {
  int64_t window = MIN(plan->window, plan->size / plan->ranks / EPOCH_PARTS);
  window -= window % plan->block;
  return MIN(MAX(window, 1) * plan->ranks, plan->size);
}

/* For a position from `plan->start` on. Rounds depend only on where the last one ended. */
static block_round own_round(const block_plan *plan, int64_t position) {
  int64_t start = plan->start ? plan->start : first_round_size(plan);
  if (position < start)
    return whole_round(plan, 0, start);
  int64_t usual = plan->window * plan->ranks;
  int64_t rest = start + MAX((plan->size - start) / usual - 1, 0) * usual;
  if (position < rest) {
    start = position - (position - start) % usual;
    return whole_round(plan, start, start + usual);
  }
  if (plan->size - rest <= usual)
    return whole_round(plan, rest, plan->size);
  /* The last two share what is left, since a short window would mix few blocks. */
  int64_t middle = rest + divide_up(plan->size - rest, 2 * plan->ranks) * plan->ranks;
  return position < middle ? whole_round(plan, rest, middle)
                           : whole_round(plan, middle, plan->size);
}

int64_t blocks_round_end(const block_plan *plan, int64_t position) {
  return position < plan->start ? plan->start : own_round(plan, position).end;
}

/* ---- Within a round ---- */

/* One of the parts of a stretch that is split evenly, with the longer parts first. */
typedef struct {
  int64_t number, start, size;
} part;

static part part_numbered(int64_t whole, int64_t parts, int64_t number) {
  int64_t size = whole / parts, longer = whole % parts;
  return (part){number, number * size + MIN(number, longer), size + (number < longer)};
}

static part part_holding(int64_t whole, int64_t parts, int64_t offset) {
  int64_t size = whole / parts, longer = whole % parts;
  int64_t number = offset < longer * (size + 1) ? offset / (size + 1) : (offset - longer) / size;
  return part_numbered(whole, parts, number);
}

/* The lane that gives a window's sample number `taken`. Each lane has one turn in every LANES. */
static int64_t lane_in_turn(uint64_t key, part window, int64_t taken) {
  int64_t step = taken / LANES, lanes = MIN(window.size - step * LANES, LANES);
  key = random_key(random_key(random_key(key, FOR_TURNS), window.number), step);
  return (int64_t)permute(key, lanes, taken % LANES);
}

static int64_t lane_record(uint64_t key, part window, part lane, int64_t cursor) {
  key = random_key(random_key(key, FOR_LANES), window.start + lane.start);
  return window.start + lane.start + (int64_t)permute(key, lane.size, cursor);
}

/* These two take and give offsets from the round's start. */

static int64_t dealt(const block_round *round, uint64_t key, int64_t offset) {
  part window = part_numbered(round->end - round->start, round->ranks, offset % round->ranks);
  int64_t taken = offset / round->ranks;
  part lane = part_numbered(window.size, LANES, lane_in_turn(key, window, taken));
  return lane_record(key, window, lane, taken / LANES);
}

static int64_t left_over(const block_round *round, uint64_t key, int64_t offset) {
  int64_t used = round->cut - round->start, taken = used / round->ranks;
  part left = part_holding(round->end - round->cut, round->ranks, offset - used);
  part window = part_numbered(round->end - round->start, round->ranks, left.number);
  uint64_t had_turn = 0;
  for (int64_t earlier = taken - taken % LANES; earlier < taken; earlier++)
    had_turn |= UINT64_C(1) << lane_in_turn(key, window, earlier);

  int64_t wanted = offset - used - left.start;
  for (int number = 0;; number++) {
    part lane = part_numbered(window.size, LANES, number);
    int64_t cursor = taken / LANES + (int64_t)(had_turn >> number & 1);
    if (wanted < lane.size - cursor)
      return lane_record(key, window, lane, cursor + wanted);
    wanted -= lane.size - cursor;
  }
}

/* Where the record at `position` stood before this round. */
static int64_t undo(const block_round *round, uint64_t key, int64_t position) {
  if (position < round->start || position >= round->end)
    return position;
  key = random_key(random_key(key, FOR_ROUNDS), round->start);
  return round->start +
         (position < round->cut ? dealt : left_over)(round, key, position - round->start);
}

int64_t blocks_record(const block_plan *plan, uint64_t key, int64_t position) {
  if (position >= plan->start) {
    block_round round = own_round(plan, position);
    position = undo(&round, key, position);
  }
  for (int i = plan->round_count - 1; i >= 0; i--)
    position = undo(&plan->rounds[i], key, position);

  int64_t blocks = plan->size / plan->block, number = position / plan->block;
  if (number < blocks) /* a short block stays last */
    number = (int64_t)permute(random_key(key, FOR_BLOCKS), blocks, number);
  /* Turning the whole gives each epoch other blocks. */
  int64_t rotation = (int64_t)(random_key(key, FOR_ROTATION) % (uint64_t)plan->size);
  return (rotation + number * plan->block + position % plan->block) % plan->size;
}

/* ---- States ---- */

int blocks_save(const block_plan *plan, int64_t position, block_round rounds[MAX_ROUNDS]) {
  block_round kept[MAX_ROUNDS + 1];
  block_round *end = kept + COUNT_OF(kept), *first = end;
  int64_t earliest = position; /* that what is left can have come from */
  if (position >= plan->start && position < plan->size) {
    block_round current = own_round(plan, position);
    earliest = current.start;
    if (current.start < position)
      *--first = current;
  }
  for (int i = plan->round_count - 1; i >= 0 && position < plan->size; i--) {
    if (plan->rounds[i].end > earliest) {
      *--first = plan->rounds[i];
      earliest = first->start;
    }
  }
  memcpy(rounds, first, (end - first) * sizeof *first);
  return (int)(end - first);
}

static bool rounds_are_possible(int64_t size, int64_t position, const block_round *rounds,
                                int count) {
  int64_t dealt_until = 0;
  for (const block_round *round = rounds; round < rounds + count; round++) {
    if (round->start < dealt_until || round->start >= position || round->cut <= round->start ||
        round->end < round->cut || round->end > size || round->ranks < 1 ||
        round->ranks > INT32_MAX)
      return false;
    bool is_cut = round->cut < round->end;
    if (is_cut && ((round->cut - round->start) % round->ranks || round == rounds + MAX_ROUNDS - 1))
      return false;
    dealt_until = round->cut;
  }
  /* A full list must have room again by the time that the plan's own rounds begin. */
  return count < MAX_ROUNDS || dealt_until > position;
}

bool blocks_restore(block_plan *plan, int64_t position, int64_t block, const block_round *rounds,
                    int count) {
  if (block < 1 || block > MAX(plan->size, 1) ||
      !rounds_are_possible(plan->size, position, rounds, count))
    return false;
  if (position == 0)
    return true;
  plan->block = block;
  plan->start = position;
  plan->round_count = count;
  memcpy(plan->rounds, rounds, count * sizeof *rounds);
  if (!count)
    return true;

  block_round *last = &plan->rounds[count - 1];
  bool suits = last->ranks == plan->ranks && last->end - last->start <= plan->window * plan->ranks;
  /* With a full list, these ranks finish the round as it was dealt, which reads shorter runs. */
  if (!suits && count < MAX_ROUNDS) {
    int64_t taken = divide_up(position - last->start, last->ranks);
    last->cut = MIN(last->cut, last->start + taken * last->ranks);
  }
  plan->start = MAX(position, last->cut);
  return true;
}
