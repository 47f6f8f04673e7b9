/* The threads that read a rank's coming records into bounded memory, in stretches. Workers borrow
 * each record from there once, in about the order of their positions, and a stretch's memory is
 * reused when all its records were borrowed. So whoever skips a sample must cancel.
 *
 * No call but borrowing and closing waits for a read. All are safe from any thread. */
#ifndef STOKER_LOADER_READ_AHEAD_H
#define STOKER_LOADER_READ_AHEAD_H

#include "loader/read_policy.h"

typedef struct read_ahead read_ahead;

/* Names the samples from one restart to the next. All zeros names none. */
typedef struct {
  read_ahead *from;
  uint64_t number;
} read_pass;

/* `dataset` must outlive it. It reads nothing until it is restarted. */
stoker_status read_ahead_create(const stoker_dataset *dataset, const read_policy *policy,
                                read_ahead **created, stoker_error *error);

/* Waits for the reads under way. No loan may be out. */
void read_ahead_close(read_ahead *self);

/* Drops what it holds, and reads the batches from `place` on. */
read_pass read_ahead_restart(read_ahead *self, const sample_order *order, order_place place);

/* Ends that pass, unless it has ended. Its workers then stop waiting, and are lent nothing. */
void read_ahead_cancel(read_pass pass);

/* Lets it read all of this epoch, and the policy's reach of the next. Until it hears that a batch
 * was delivered, it holds only one window of blocks. */
void read_ahead_enter(read_ahead *self, int64_t epoch, bool has_delivered);

int64_t read_ahead_reach(const read_ahead *self);
uint64_t read_ahead_bytes(read_ahead *self);

/* If workers wait for readers, the stored record that has kept a reader longest. Else -1. */
int64_t read_ahead_awaited(read_ahead *self);

/* What one worker has borrowed. Set `pass`, and the rest to zeros. */
typedef struct {
  read_pass pass;
  struct held_stretch *stretch;
  const uint8_t *record;
  uint64_t offset; /* of the record, in its shard */
  uint64_t bytes_copied;
  int64_t nanoseconds_waited;
} record_loan;

/* Ends the last loan, waits for the sample's record, and sets `row` to read it from memory. False
 * if the caller must read it itself. `loan` is a record_loan, so that this fits sample_tools. */
bool read_ahead_borrow(void *loan, const sample *sample, store_row *row);

void read_ahead_return(record_loan *loan);

#endif
