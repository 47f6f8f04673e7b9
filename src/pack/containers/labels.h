/* Labels that come as numbers keep them: the classes are then "0", "1" and so on, to the largest.
 * Names, and numbers too scattered for that, are left for the packer to discover and sort. */
#ifndef STOKER_PACK_CONTAINERS_LABELS_H
#define STOKER_PACK_CONTAINERS_LABELS_H

#include "pack/containers/collection.h"

/* What a survey has seen. All zeros is nothing. */
typedef struct {
  uint64_t count;
  int64_t least, most;
  bool has_names;
} label_tally;

void tally_number(label_tally *tally, int64_t label);
void tally_text(label_tally *tally, byte_span label);

/* Gives the label field its classes, if they are numbers that can be kept. */
stoker_status labels_declare(collection *collection, const label_tally *tally, stoker_error *error);

/* Both set the item's label. -1 and blank text are none. */
stoker_status label_from_number(const collection *collection, int64_t label, source_item *item,
                                stoker_error *error);
stoker_status label_from_text(const collection *collection, byte_span label, source_item *item,
                              stoker_error *error);

#endif
