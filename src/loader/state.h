/* A loader's place as JSON. What this writes, every later version must read. */
#ifndef STOKER_LOADER_STATE_H
#define STOKER_LOADER_STATE_H

#include "base/error.h"
#include "loader/order.h"

/* Epochs stay below this, so that counting on from any of them can't overflow. */
#define MAX_EPOCH (INT64_MAX / 2)

enum { STATE_SIZE = 256 + MAX_ROUNDS * 80 };

/* Cheap enough to call for every batch. */
void state_write(char text[STATE_SIZE], const sample_order *order, uint64_t fingerprint,
                 order_place place);

/* Checks that the state is of these records, in this kind of order. Then gives its place, and makes
 * `order` go on from there. A failure changes neither. */
stoker_status state_read(const char *text, sample_order *order, uint64_t fingerprint,
                         order_place *place, stoker_error *error);

#endif
