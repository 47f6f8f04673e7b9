/* The state of a run of stoker_pack, which pack.c plans, writing.c directs and packer.c feeds
 * with items. */
#ifndef STOKER_PACK_PACKER_H
#define STOKER_PACK_PACKER_H

#include "format/store.h"
#include "pack/destination.h"
#include "pack/inputs.h"
#include "pack/journal.h"
#include "pack/pack.h"

/* One source, on its way to one data set. */
typedef struct {
  source *source;
  char *out;
  split_summary *summary;
  uint64_t identity;       /* of the whole source, if this is a part of it */
  struct json_t *run;      /* its object in the manifest's `packs` */
  uint64_t description;    /* a hash of that, before the items are read */
  destination destination; /* closed while the source is only hashed */
  schema fields;           /* as the destination's began, for the workers */
  store *kept;             /* the data set, if it holds this run already */
  uint64_t seen;           /* the records that the output had when it was compared */
  bool must_replace;       /* the same run is there, and is to be done again */
  journal journal;         /* of the destination */
  tally tally;             /* of the pass in hand */
  int64_t named;           /* unusable items that have been reported, by any attempt */
  byte_buffer old_keys;    /* of the data set that is appended to */
} split;

typedef struct {
  pack_request request;
  stoker_pack_options options;
  reporter reporter;
  source_request opening;
  inputs inputs;
  schema fields; /* with the classes of all the splits */
  split splits[MOST_SPLITS];
  size_t split_count;
  store *neighbour;      /* a split in the output that an append leaves alone */
  bool made_out;         /* the directory around the splits */
  bool has_wide_masks;   /* they are being packed as uint16 */
  bool needs_wide_masks; /* one was met that uint8 can't hold */
} packer;

/* Runs the statement after it with each one as `split`. */
#define EACH_SPLIT(packer)                                                                         \
  for (__auto_type split = (packer)->splits; split < (packer)->splits + (packer)->split_count;     \
       split++)

void split_reset_counts(split *split);

/* Goes through the split's items: hashes them and, if its destination is open, packs those that no
 * earlier run has left in whole shards. */
stoker_status packer_pass(packer *packer, split *split, stoker_error *error);

/* Reports the counts of all the splits together. */
stoker_status packer_show_progress(packer *packer, stoker_error *error);

#endif
