#include "pack/journal.h"

#include "base/hash.h"
#include "format/leftovers.h"

/* The start of a note's text. The skipped items follow it. */
typedef struct {
  uint64_t key, has_wide_masks;
  tally tally;
} note_start;

static shard_note *notes_of(const journal *journal) {
  return (shard_note *)journal->notes.data;
}

static note_start start_of(const shard_note *note) {
  note_start start = {0};
  memcpy(&start, note->text.data, MIN(sizeof start, note->text.size));
  return start;
}

tally journal_tally(const journal *journal, size_t shard) {
  return start_of(&notes_of(journal)[shard]).tally;
}

static void free_notes(journal *journal, size_t first) {
  for (size_t i = first; i < journal->notes.size / sizeof(shard_note); i++)
    buffer_free(&notes_of(journal)[i].text);
  journal->notes.size = first * sizeof(shard_note);
}

void journal_cut(journal *journal, size_t count, const char *cause) {
  free_notes(journal, count);
  journal->count = count;
  journal->matched = 0;
  journal->loss = cause;
}

/* ---- Reading the notes ---- */

/* Another version of Stoker may encode otherwise. */
static uint64_t make_key(const destination *destination, uint64_t description) {
  const manifest *base = store_writer_base(destination->writer);
  uint64_t facts[] = {description, sizeof(note_start), destination->numbering.origin != NULL};
  uint64_t key =
      hash_bytes(facts, sizeof facts, hash_bytes(STOKER_VERSION, sizeof STOKER_VERSION, 0));
  for (size_t i = 0; base && i < base->shard_count; i++)
    key = hash_bytes(&base->shards[i].id, sizeof base->shards[i].id, key);
  return key;
}

static bool is_well_formed(const shard_note *note) {
  const byte_buffer *text = &note->text;
  note_start start = start_of(note);
  const examples *keys = &start.tally.repeated_keys;
  size_t zeros = 0;
  for (size_t at = sizeof start; at < text->size; at++)
    zeros += !text->data[at];
  return text->size >= sizeof start && zeros % 2 == 0 &&
         (text->size == sizeof start || !text->data[text->size - 1]) &&
         keys->length < sizeof keys->text && !keys->text[keys->length];
}

/* STOKER_END unless the note is this run's. */
static stoker_status add_note(journal *journal, const shard_note *note, stoker_error *error) {
  note_start start = start_of(note);
  if (start.key != journal->key || !is_well_formed(note))
    return STOKER_END;
  if (start.has_wide_masks != journal->has_wide_masks) {
    journal->has_other_masks = true;
    return STOKER_END;
  }
  return buffer_append(&journal->notes, note, sizeof *note, error);
}

static stoker_status read_notes(journal *journal, stoker_error *error) {
  const output_directory *output = journal->output;
  const manifest *base = store_writer_base(journal->destination->writer);
  for (size_t first = base ? base->shard_count : 0;; journal->count++) {
    shard_note note = {0};
    stoker_status status =
        shard_note_read(output->io, output->path, first + journal->count, &note, error);
    if (status == STOKER_OK)
      status = add_note(journal, &note, error);
    if (status != STOKER_OK) {
      buffer_free(&note.text);
      return status == STOKER_END ? STOKER_OK : status;
    }
  }
}

stoker_status journal_open(journal *journal, destination *destination, uint64_t description,
                           bool has_wide_masks, stoker_error *error) {
  journal->destination = destination;
  journal->output = store_writer_output(destination->writer);
  journal->key = make_key(destination, description);
  journal->has_wide_masks = has_wide_masks;
  TRY(read_notes(journal, error));
  if (!journal->count && !journal->has_other_masks && leftovers_have_work(journal->output))
    journal->loss = "they are of another source, other options or another version of Stoker";
  return STOKER_OK;
}

stoker_status journal_check_shards(journal *journal, note_progress progress, void *context,
                                   stoker_error *error) {
  const output_directory *output = journal->output;
  byte_buffer description = {0};
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < journal->count && status == STOKER_OK; i++) {
    /* A server checks an upload, which comes after its own note and before the next. */
    bool was_uploaded = output->io->is_remote && i + 1 < journal->count;
    status = shard_note_check(output->io, output->path, &notes_of(journal)[i], was_uploaded,
                              &description, progress, context, error);
    if (status == STOKER_END) {
      bool was_on_its_way = output->io->is_remote && !was_uploaded;
      journal_cut(journal, i, was_on_its_way ? journal->loss : "a shard is damaged or missing");
    } else if (status == STOKER_OK) {
      byte_buffer spare = journal->description;
      journal->description = description;
      description = spare;
    }
  }
  buffer_free(&description);
  return status == STOKER_END ? STOKER_OK : status;
}

bool journal_next_skipped(const journal *journal, skipped_item *item) {
  for (; item->shard < journal->count; item->shard++, item->end = 0) {
    const byte_buffer *text = &notes_of(journal)[item->shard].text;
    if (sizeof(note_start) + item->end < text->size) {
      item->key = (const char *)text->data + sizeof(note_start) + item->end;
      item->cause = item->key + strlen(item->key) + 1;
      item->end += strlen(item->key) + 1 + strlen(item->cause) + 1;
      return true;
    }
  }
  return false;
}

/* ---- Going on ---- */

/* Those that came by name stand in a shard's list in the order in which they were met. */
static stoker_status add_classes(schema *own, const schema *found, stoker_error *error) {
  if (!schemas_match(own, found))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its fields are not this run's");
  for (size_t i = 0; i < own->field_count; i++)
    for (size_t j = 0; j < found->fields[i].class_count; j++)
      TRY(schema_add_class(own, i, found->fields[i].classes[j], &(int64_t){0}, error));
  return STOKER_OK;
}

static stoker_status restore_classes(journal *journal, stoker_error *error) {
  schema found;
  byte_span description = {journal->description.data, journal->description.size};
  stoker_status status = schema_from_description(description, &found, error);
  if (status == STOKER_OK)
    status = add_classes(&journal->destination->schema, &found, error);
  schema_free(&found);
  if (status == STOKER_ERROR_CORRUPT)
    error_prepend(error, "remove the .stoker-temporary files in %s, as a shard can't be resumed: ",
                  journal->output->path);
  return status;
}

stoker_status journal_resume(journal *journal, stoker_error *error) {
  if (journal->count)
    TRY(restore_classes(journal, error));
  TRY(store_writer_resume(journal->destination->writer, notes_of(journal), journal->count, error));
  free_notes(journal, 0);
  journal->has_resumed = true;
  return STOKER_OK;
}

stoker_status journal_add_skipped(journal *journal, const char *key, const char *cause,
                                  stoker_error *error) {
  TRY(buffer_append(&journal->skipped, key, strlen(key) + 1, error));
  return buffer_append(&journal->skipped, cause, strlen(cause) + 1, error);
}

stoker_status journal_keep_shard(journal *journal, const tally *tally, stoker_error *error) {
  note_start start = {journal->key, journal->has_wide_masks, *tally};
  byte_buffer text = {0};
  stoker_status status = buffer_append(&text, &start, sizeof start, error);
  if (status == STOKER_OK)
    status = buffer_append(&text, journal->skipped.data, journal->skipped.size, error);
  if (status == STOKER_OK)
    status = store_writer_keep_shard(journal->destination->writer, &text, error);
  buffer_free(&text);
  journal->skipped.size = 0;
  journal->count += status == STOKER_OK;
  return status;
}

void journal_close(journal *journal) {
  free_notes(journal, 0);
  buffer_free(&journal->notes);
  buffer_free(&journal->description);
  buffer_free(&journal->skipped);
  memset(journal, 0, sizeof *journal);
}
