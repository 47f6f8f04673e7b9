/* What lets a run that was stopped go on. Each whole shard has a note, which says what it was made
 * from. A later run takes the shard over only if it would have written the very same bytes. All
 * zeros is a closed journal. Messages name their place. */
#ifndef STOKER_PACK_JOURNAL_H
#define STOKER_PACK_JOURNAL_H

#include "pack/destination.h"
#include "pack/reporter.h"

/* How far a pass has come. In a note, `hash` also covers the item after the counted ones, or the
 * source's end, as that is what ended the shard. */
typedef struct {
  uint64_t items, hash;
  int64_t packed, source_bytes, shrunk, deep_masks;
  uint64_t peak;          /* of 16-bit samples */
  examples repeated_keys; /* that the data set which is appended to has already */
} tally;

typedef struct {
  destination *destination;
  const output_directory *output; /* the destination's */
  uint64_t key;                   /* a hash of all but the items that decides the shards' bytes */
  bool has_wide_masks;
  size_t count;         /* of whole shards that have this key */
  byte_buffer notes;    /* a shard_note for each, until the run has resumed */
  size_t matched;       /* how many of those the pass has found to agree with the source */
  bool has_other_masks; /* the notes are this run's, but for the masks' dtype */
  const char *loss;     /* why there are shards that can't be used, or NULL */
  bool has_resumed;
  byte_buffer description; /* of the last shard that was checked */
  byte_buffer skipped;     /* since the last note: a key and a cause for each, with their zeros */
} journal;

/* Reads the notes in an open destination, which must outlive the journal. `description` is a hash
 * of the run's options and fields. It changes nothing. Close it even after a failure. */
stoker_status journal_open(journal *journal, destination *destination, uint64_t description,
                           bool has_wide_masks, stoker_error *error);

/* Reads the shards, and cuts the journal before the first that is not as its note says. */
stoker_status journal_check_shards(journal *journal, note_progress progress, void *context,
                                   stoker_error *error);

/* Gives up all but the first `count` shards. */
void journal_cut(journal *journal, size_t count, const char *cause);

tally journal_tally(const journal *journal, size_t shard);

/* All zeros is before the first. */
typedef struct {
  const char *key, *cause;
  size_t shard, end;
} skipped_item;

/* Moves on to the next unusable item that the notes name. False after the last. */
bool journal_next_skipped(const journal *journal, skipped_item *item);

/* Gives the destination the shards, with their classes, and removes all other leftovers. They must
 * have been checked since the last cut. Only the functions below may follow. */
stoker_status journal_resume(journal *journal, stoker_error *error);

stoker_status journal_add_skipped(journal *journal, const char *key, const char *cause,
                                  stoker_error *error);

/* Ends the destination's shard, and writes its note. */
stoker_status journal_keep_shard(journal *journal, const tally *tally, stoker_error *error);

void journal_close(journal *journal);

#endif
