#include "pack/mend/salvage.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/shard_reader.h"
#include "format/shard_writer.h"
#include "pack/mend/classes.h"

typedef struct {
  salvage *salvage;
  known_shard *shard;
  shard_file file;
  record_search search;
  const description *names; /* those of its classes that are known, or NULL */
  byte_buffer stand_in;     /* a description, for a shard that has none */
  char *path;               /* of the new shard */
  shard_writer writer;
  record_builder record;
  byte_buffer value;
} saver;

/* ---- Telling what is gone ---- */

/* Of the `span` records from `first` on, counted in the shard, `count` are gone. Any of the three
 * may be NOT_KNOWN. */
typedef struct {
  uint64_t first, span, count;
  byte_span key;
} loss;

static void name_loss(loss loss, uint64_t first_record, stoker_error *message) {
  if (loss.first == NOT_KNOWN) {
    error_prepend(message, "a record (%.*s): ", (int)loss.key.size,
                  loss.key.size ? (const char *)loss.key.data : "");
    return;
  }
  uint64_t first = loss.first + (first_record == NOT_KNOWN ? 0 : first_record);
  if (loss.span == NOT_KNOWN)
    error_prepend(message, "records from %" PRIu64 " on, how many is not known: ", first);
  else if (loss.span == 1)
    name_record(first, loss.key, message);
  else
    name_records(first, loss.span, message);
  if (first_record == NOT_KNOWN)
    error_prepend(message, "its own ");
  if (loss.count != loss.span)
    error_prepend(message, "%" PRIu64 " of ", loss.count);
}

static void tell(const saver *saver, loss loss, const char *cause) {
  const salvage *salvage = saver->salvage;
  stoker_error message;
  error_write(&message, "%s", cause);
  name_loss(loss, salvage->first_record, &message);
  error_prepend(&message, "%s: ", saver->shard->entry.name);
  salvage->request->tell(salvage->request->context, message.message);
}

static void tell_loss(const saver *saver, loss loss, const char *cause) {
  repair_summary *summary = saver->salvage->summary;
  if (loss.count == NOT_KNOWN)
    summary->may_lack_more = true;
  else
    summary->lost += loss.count;
  saver->salvage->reporter->counts.skipped = (int64_t)summary->lost;
  if (loss.count)
    tell(saver, loss, cause);
}

/* Tells of the records from `first` to before `end` that were not found, where `unnumbered` were.
 */
static void tell_gap(const saver *saver, uint64_t first, uint64_t end, uint64_t unnumbered) {
  const known_shard *shard = saver->shard;
  bool is_cut = end == saver->search.records && saver->file.size < saver->search.index_at;
  const char *cause = shard->absence             ? shard->absence
                      : saver->search.is_foreign ? "the file holds another shard's records there"
                      : is_cut                   ? "the shard is cut short"
                                                 : "no index or head is left";
  uint64_t span = end == NOT_KNOWN ? NOT_KNOWN : end - first;
  tell_loss(saver, (loss){first, span, end == NOT_KNOWN ? span : span - unnumbered, {0}}, cause);
}

void salvage_pass_over(salvage *salvage, uint64_t first, uint64_t end) {
  if (first >= end)
    return;
  stoker_error message;
  if (end - first == 1)
    error_write(&message, "shard %" PRIu64 " is missing", first);
  else
    error_write(&message, "shards %" PRIu64 " to %" PRIu64 " are missing", first, end - 1);
  salvage->request->tell(salvage->request->context, message.message);
  salvage->summary->may_lack_more = true;
  salvage->first_record = NOT_KNOWN;
}

/* ---- Copying records ---- */

/* Makes the open record what it was before it was sealed. */
static stoker_status unseal(const record_reader *reader, record_builder *record,
                            stoker_error *error) {
  const record_place *place = &reader->place;
  record->head.size = record->body.size = 0;
  record->columns_size = place->columns_size;
  TRY(buffer_append(&record->head, reader->head.data, place->head_size - CHECKSUM_SIZE, error));
  store_u32(record->head.data + HEAD_SALT_AT, 0);
  store_u32(record->head.data + HEAD_SIZE_AT, 0);
  return buffer_append(&record->body, reader->head.data + place->head_size,
                       place->size - place->head_size, error);
}

static stoker_status check_places(saver *saver, size_t field, size_t known, stoker_error *error) {
  section data;
  if (!record_find_section(&saver->search.reader, "DATA", field, &data))
    return STOKER_OK;
  TRY(section_read_value(&data, &saver->value, error));
  for (size_t at = 0; at + sizeof(uint32_t) <= saver->value.size; at += sizeof(uint32_t))
    if (load_u32(saver->value.data + at) >= known)
      return FAIL(error, STOKER_ERROR_CORRUPT, "the names of its classes are lost");
  return STOKER_OK;
}

/* A class whose name is lost becomes none, since any number for it could be a wrong label. */
static stoker_status check_classes(saver *saver, bool *lost_class, stoker_error *error) {
  const schema *fields = saver->salvage->fields;
  for (size_t i = 0; i < fields->field_count; i++) {
    size_t known = saver->names ? saver->names->schema.fields[i].class_count : 0;
    uint8_t *column = record_columns(&saver->record) + fields->fields[i].column_at;
    if (fields->fields[i].type == FIELD_CLASSES)
      TRY(check_places(saver, i, known, error));
    if (fields->fields[i].type == FIELD_CLASS && load_u64(column) >= known &&
        (int64_t)load_u64(column) != -1) {
      store_u64(column, (uint64_t)-1);
      *lost_class = true;
    }
  }
  return STOKER_OK;
}

static byte_span text_of(const byte_buffer *text) {
  return (byte_span){text->data, text->size};
}

static stoker_status begin_shard(saver *saver, stoker_error *error) {
  const salvage *salvage = saver->salvage;
  const shard_ends *ends = &saver->shard->ends;
  if (!saver->names)
    TRY(schema_describe(salvage->fields, &saver->stand_in, error));
  const byte_buffer *last = saver->names ? &saver->names->text : &saver->stand_in;
  if (!(saver->path = store_writer_next_path(salvage->writer)))
    return FAIL_MEMORY(error);
  return shard_writer_open(&saver->writer, salvage->request->io, saver->path,
                           ends->header.magic ? ends->header.number : saver->shard->number,
                           text_of(ends->early ? &ends->early->text : last), error);
}

static stoker_status end_shard(saver *saver, stoker_error *error) {
  if (saver->names)
    saver->writer.description = text_of(&saver->names->text);
  shard_entry entry;
  TRY(shard_writer_finish(&saver->writer, &entry, error));
  saver->salvage->summary->is_changed |= entry.id != saver->shard->entry.id;
  return store_writer_adopt(saver->salvage->writer, &entry, error);
}

static stoker_status take_record(saver *saver, const found_record *found, bool *lost_class,
                                 stoker_error *error) {
  TRY(search_open(&saver->search, found, error));
  TRY(unseal(&saver->search.reader, &saver->record, error));
  return check_classes(saver, lost_class, error);
}

static stoker_status save_record(saver *saver, const found_record *found, stoker_error *error) {
  stoker_error cause;
  bool lost_class = false;
  stoker_status status = take_record(saver, found, &lost_class, &cause);
  if (status == STOKER_ERROR_CORRUPT) {
    /* One without a number was counted as found, in the gap that holds it. */
    tell_loss(saver, (loss){found->number, 1, 1, search_key(&saver->search, found)}, cause.message);
    return STOKER_OK;
  }
  if (status == STOKER_ERROR_UNSUPPORTED)
    error_prepend(&cause, "%s: a record: ", saver->shard->path);
  if (status != STOKER_OK)
    return FAIL(error, status, "%s", cause.message);

  repair_summary *summary = saver->salvage->summary;
  summary->unlabelled += lost_class;
  if (lost_class)
    tell(saver, (loss){found->number, 1, 1, record_built_key(&saver->record)},
         "saved with no class, since its class's name is lost");
  if (!saver->path)
    TRY(begin_shard(saver, error));
  TRY(shard_writer_add(&saver->writer, &saver->record, error));
  saver->salvage->reporter->counts.packed = (int64_t)++summary->saved;
  return STOKER_OK;
}

static stoker_status save_records(saver *saver, stoker_error *error) {
  const record_search *search = &saver->search;
  uint64_t next = 0, unnumbered = 0;
  for (size_t i = 0; i < found_count(search); i++) {
    const found_record *found = &found_records(search)[i];
    if (found->number == NOT_KNOWN) {
      unnumbered++;
    } else {
      tell_gap(saver, next, found->number, unnumbered);
      next = found->number + 1;
      unnumbered = 0;
    }
    TRY(save_record(saver, found, error));
    TRY(report_progress_if_due(saver->salvage->reporter, error));
  }
  tell_gap(saver, next, search->records, unnumbered);
  return saver->path ? end_shard(saver, error) : STOKER_OK;
}

static stoker_status save(saver *saver, stoker_error *error) {
  known_shard *shard = saver->shard;
  inventory *inventory = saver->salvage->inventory;
  saver->search =
      (record_search){.shard = shard,
                      .file = &saver->file,
                      .descriptions = &inventory->descriptions,
                      .reporter = saver->salvage->reporter,
                      .columns_size = saver->salvage->fields->columns_size,
                      .records = shard->entry.records ? shard->entry.records : NOT_KNOWN};
  if (!shard->absence) {
    TRY(shard_file_open(&saver->file, saver->salvage->reads, shard->path, error));
    TRY(search_records(&saver->search, error));
    vet_descriptions(inventory, saver->salvage->fields, &shard->ends);
    saver->names = best_description(inventory, shard);
  }
  return save_records(saver, error);
}

stoker_status salvage_shard(salvage *salvage, known_shard *shard, stoker_error *error) {
  saver saver = {.salvage = salvage, .shard = shard};
  stoker_status status = save(&saver, error);
  if (status == STOKER_ERROR_CORRUPT)
    error_prepend(error, "%s: it changed during the repair: ", shard->path);
  bool is_counted = salvage->first_record != NOT_KNOWN && saver.search.records != NOT_KNOWN;
  salvage->first_record = is_counted ? salvage->first_record + saver.search.records : NOT_KNOWN;
  shard_writer_free(&saver.writer);
  record_builder_free(&saver.record);
  record_search_free(&saver.search);
  shard_file_close(&saver.file);
  buffer_free(&saver.stand_in);
  buffer_free(&saver.value);
  free(saver.path);
  return status;
}
