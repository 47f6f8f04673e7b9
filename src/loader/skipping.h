/* on_error="skip": other records stand in for corrupt ones.
 *
 * A worker or the GPU that meets corruption only marks the row as a suspect. Once all other rows
 * are written, one worker tries each suspect again, and then its substitutes. So it makes no
 * difference who found the fault or when, and no two writes to a row can race on a GPU. */
#ifndef STOKER_LOADER_SKIPPING_H
#define STOKER_LOADER_SKIPPING_H

#include "loader/filling.h"
#include "loader/warnings.h"

/* Whether so many corrupt samples in an epoch of `samples` are too many to go on. */
bool skipping_is_too_much(int64_t corrupt, int64_t samples);

/* Says so, before the message that `error` has of one of them. Gives STOKER_ERROR_CORRUPT. */
stoker_status skipping_give_up(int64_t corrupt, int64_t samples, stoker_error *error);

/* Writes the batch's suspects, and notes those that were corrupt. No other write to the batch may
 * be under way. What goes to a GPU is sent off. */
stoker_status replace_suspects(const recipe *recipe, sample_tools *tools, const sample_order *order,
                               order_place place, stoker_batch *batch, stoker_error *error);

/* Of delivered batches only. All zeros is none. */
typedef struct {
  int64_t total;
  int64_t epoch, samples, substitutes; /* the current epoch, and what it has given */
} skip_counts;

/* Call before delivering a batch. It counts the substitutes and warns of them or, if
 * they are too many, fails and counts nothing. */
stoker_status skipping_admit(skip_counts *counts, const sample_order *order, order_place place,
                             stoker_batch *batch, warning_queue *warnings, stoker_error *error);

#endif
