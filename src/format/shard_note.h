/* The note beside a whole shard that no manifest names yet, by which a later run can take it over,
 * or remove it. It is written once the shard is synced, and before that gets its real name.
 * Messages name their place. */
#ifndef STOKER_FORMAT_SHARD_NOTE_H
#define STOKER_FORMAT_SHARD_NOTE_H

#include "format/manifest.h"

typedef struct {
  size_t number;
  shard_entry entry;  /* without a name */
  uint64_t file_hash; /* of all the shard's bytes */
  byte_buffer
      text; /* the packer's own. With none, the shard can only be removed, and has no hash */
} shard_note;

/* Syncs it too, but not the directory. A failure leaves no note. */
stoker_status shard_note_write(const io_table *io, const char *directory, const shard_note *note,
                               stoker_error *error);

/* STOKER_END if there is none, or it is damaged. After a success, the caller frees its text. */
stoker_status shard_note_read(const io_table *io, const char *directory, size_t number,
                              shard_note *note, stoker_error *error);

typedef stoker_status (*note_progress)(void *context, stoker_error *error);

/* Reads the note's shard, under its temporary name or else its real one: every byte or, if
 * it `is_trusted`, only its end. Gives its description. STOKER_END if it is missing or differs.
 * `progress` cancels by failing. */
stoker_status shard_note_check(const io_table *io, const char *directory, const shard_note *note,
                               bool is_trusted, byte_buffer *description, note_progress progress,
                               void *context, stoker_error *error);

#endif
