#include "pack/mend/parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/directory.h"
#include "format/json.h"
#include "format/manifest.h"
#include "io/remote/table.h"
#include "io/url.h"
#include "pack/mend/shared.h"
#include "pack/numbering.h"
#include "pack/splits_directory.h"

/* ---- Opening ---- */

typedef struct {
  const io_table *io;
  const char *directory;
  name_list names;
} split_search;

/* An unfinished split counts too, so that it is refused and not passed over. */
static int note_split(void *context, const char *name) {
  split_search *search = context;
  if (entry_kind_of(name) & (ENTRY_SHARD | ENTRY_LOCK | ENTRY_TEMPORARY))
    return 0;
  char *path = path_join(search->directory, name);
  if (!path)
    return ENOMEM;
  unsigned kinds;
  int failure = directory_survey(search->io, path, &kinds);
  free(path);
  if (failure)
    return failure == ENOTDIR || entry_kind_of(name) == ENTRY_SYSTEM ? 0 : failure;
  bool is_split = kinds & ~(ENTRY_SYSTEM | ENTRY_FOREIGN);
  return is_split && name_list_add(&search->names, name, NULL) != STOKER_OK ? ENOMEM : 0;
}

static stoker_status list_splits(split_search *search, source_set *splits, stoker_error *error) {
  /* If that fails, as it does over HTTP, opening it as one data set tells more. */
  unsigned kinds;
  if (!directory_survey(search->io, search->directory, &kinds) && !(kinds & ENTRY_MANIFEST))
    TRY(io_status(search->io->list(search->io, search->directory, note_split, search), "list",
                  search->directory, error));
  name_list_sort(&search->names, 0, BY_CODE_POINT);
  size_t count = name_list_count(&search->names);
  *splits = (source_set){.count = MAX(count, 1)};
  for (size_t i = 0; i < count; i++) {
    const char *name = name_list_names(&search->names)[i];
    if (count > MOST_SPLITS || strlen(name) >= SPLIT_NAME_SIZE)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "%s holds data sets that can't be its splits. Give each of them as a part.",
                  search->directory);
    memcpy(splits->splits[i].name, name, strlen(name));
  }
  return STOKER_OK;
}

/* Replaces `*io` if the part is at a URL. */
static stoker_status connect_part(part *part, const char *path, const char *out,
                                  const io_table **io, stoker_error *error) {
  const io_table *own;
  TRY(io_connect(path, NULL, &own, &part->path, error));
  if (own->is_remote) {
    remote_table_drop_cache(own); /* its copy would say nothing of what the server copies */
    *io = part->remote = own;
  }
  if (part->remote && !(url_is_s3(path) && url_is_s3(out))) {
    if (!(part->reads = malloc(sizeof *part->reads)))
      return FAIL_MEMORY(error);
    long_reads_init(part->reads, own);
    *io = &part->reads->table;
  }
  return refuse_output_within(part->path, out, error);
}

static stoker_status open_part(part *part, const io_table *io, source_set *splits,
                               stoker_error *error) {
  split_search search = {.io = io, .directory = part->path};
  stoker_status status = list_splits(&search, splits, error);
  name_list_free(&search.names);
  for (size_t i = 0; status == STOKER_OK && i < splits->count; i++) {
    char *path = split_path(part->path, splits->splits[i].name);
    status = path ? store_open_with(io, path, &part->splits[i], error) : FAIL_MEMORY(error);
    free(path);
  }
  return status;
}

static const char *list_names(const source_set *splits, examples *list) {
  for (size_t i = 0; i < splits->count; i++)
    examples_add(list, "%s", *splits->splits[i].name ? splits->splits[i].name : "none");
  return examples_text(list);
}

static stoker_status compare_splits(const part_list *list, const part *part, const source_set *own,
                                    stoker_error *error) {
  bool are_same = own->count == list->splits.count;
  for (size_t i = 0; are_same && i < own->count; i++)
    are_same = strcmp(own->splits[i].name, list->splits.splits[i].name) == 0;
  if (are_same)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_SOURCE,
              "the splits of %s (%s) are not those of %s (%s). Finish packing the one that lacks "
              "some, or merge split by split.",
              part->path, list_names(own, &(examples){0}), list->parts[0].path,
              list_names(&list->splits, &(examples){0}));
}

static part_label read_label(const store *store) {
  const json_t *object = json_object_get(json_array_get(store_manifest(store)->packs, 0), "part");
  part_label label = {.ordered = json_object_get(object, "ordered")};
  bool is_part = member_count(object, "count", INT32_MAX, &label.count) &&
                 member_count(object, "number", label.count, &label.number) && label.number &&
                 parse_hash(json_string_value(json_object_get(object, "of")), &label.run);
  return is_part ? label : (part_label){0};
}

/* ---- Order, and what is missing, doubled or foreign ---- */

static bool are_of_one_run(part_label a, part_label b) {
  return a.count && a.count == b.count && a.run == b.run;
}

static int compare_parts(const void *left, const void *right) {
  const part *a = left, *b = right;
  if (a->place != b->place)
    return a->place < b->place ? -1 : 1;
  return (a->label.number > b->label.number) - (a->label.number < b->label.number);
}

static void put_in_order(part_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    part *own = &list->parts[i];
    own->label = read_label(own->splits[0]);
    while (own->place < i && !are_of_one_run(list->parts[own->place].label, own->label))
      own->place++;
  }
  qsort(list->parts, list->count, sizeof *list->parts, compare_parts);
}

/* Where the parts end that belong with the one at `first`. */
static size_t run_end(const part_list *list, size_t first) {
  size_t end = first + 1;
  while (end < list->count && list->parts[end].place == list->parts[first].place)
    end++;
  return end;
}

static stoker_status refuse_foreign(const char *path, const char *other, stoker_error *error) {
  return FAIL(error, STOKER_ERROR_SOURCE,
              "%s and %s are not parts of one run: they were packed from different sources, or "
              "with different options. Pack all the parts with one command, but for K in --part.",
              path, other);
}

static stoker_status refuse_missing(const part_list *list, size_t first, size_t end,
                                    stoker_error *error) {
  const part *own = &list->parts[first];
  if (end < list->count && list->parts[end].label.count)
    return refuse_foreign(own->path, list->parts[end].path, error);
  uint64_t missing = 1, count = own->label.count, others = count - (end - first) - 1;
  while (first + missing <= end && own[missing - 1].label.number == missing)
    missing++;
  error_write(error, ". Give all %" PRIu64 " parts, after packing what is missing.", count);
  if (others)
    error_prepend(error, ", and %" PRIu64 " more", others);
  error_prepend(error, "part %" PRIu64 "/%" PRIu64 " of the run that made %s is missing", missing,
                count, own->path);
  return STOKER_ERROR_SOURCE;
}

static stoker_status check_run(const part_list *list, size_t first, size_t end,
                               stoker_error *error) {
  const part *lead = &list->parts[first];
  for (const part *own = lead + 1; own < list->parts + end; own++) {
    if (own->label.number == own[-1].label.number)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "%s and %s are both part %" PRIu64 "/%" PRIu64 ". Give each part once.",
                  own[-1].path, own->path, own->label.number, own->label.count);
    for (size_t i = 1; i < list->splits.count; i++) {
      part_label label = read_label(own->splits[i]);
      if (!are_of_one_run(label, read_label(lead->splits[i])) || label.number != own->label.number)
        return refuse_foreign(store_path(lead->splits[i]), store_path(own->splits[i]), error);
    }
  }
  return end - first < lead->label.count ? refuse_missing(list, first, end, error) : STOKER_OK;
}

typedef struct {
  uint64_t id;
  const part *part;
} held_shard;

static int compare_shards(const void *left, const void *right) {
  const held_shard *a = left, *b = right;
  if (a->id != b->id)
    return a->id < b->id ? -1 : 1;
  return (a->part > b->part) - (a->part < b->part);
}

/* A data set shares shards with its copies, with what it was merged from, and with what it was
 * before an append. */
static stoker_status check_distinct(const part_list *list, size_t split, byte_buffer *shards,
                                    stoker_error *error) {
  shards->size = 0;
  for (const part *own = list->parts; own < list->parts + list->count; own++) {
    const manifest *manifest = store_manifest(own->splits[split]);
    for (size_t i = 0; i < manifest->shard_count; i++)
      TRY(buffer_append(shards, &(held_shard){manifest->shards[i].id, own}, sizeof(held_shard),
                        error));
  }
  held_shard *held = (held_shard *)shards->data;
  size_t count = shards->size / sizeof *held;
  if (count)
    qsort(held, count, sizeof *held, compare_shards);
  for (size_t i = 1; i < count; i++)
    if (held[i].id == held[i - 1].id && held[i].part->place != held[i - 1].part->place)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "%s and %s hold some of the same records, which would be doubled. Leave one out.",
                  store_path(held[i - 1].part->splits[split]),
                  store_path(held[i].part->splits[split]));
  return STOKER_OK;
}

static stoker_status check_splits_distinct(const part_list *list, stoker_error *error) {
  byte_buffer shards = {0};
  stoker_status status = STOKER_OK;
  for (size_t split = 0; split < list->splits.count && status == STOKER_OK; split++)
    status = check_distinct(list, split, &shards, error);
  buffer_free(&shards);
  return status;
}

/* ---- Fields and classes ---- */

static stoker_status join_fields(const part_list *list, schema *common, stoker_error *error) {
  for (size_t i = 0; i < list->count * list->splits.count; i++) {
    const store *own = list->parts[i / list->splits.count].splits[i % list->splits.count];
    stoker_status status = fields_join(common, store_schema(own), error);
    if (status == STOKER_ERROR_SOURCE)
      error_prepend(error, "its fields must be those of %s, but ",
                    store_path(list->parts[0].splits[0]));
    if (status != STOKER_OK) {
      error_prepend(error, "can't merge %s: ", store_path(own));
      return status;
    }
  }
  return STOKER_OK;
}

/* The classes that a run found by name are sorted, as one process would have sorted them. */
static stoker_status add_classes(const part_list *list, size_t first, size_t end, size_t field,
                                 name_list *names, stoker_error *error) {
  const part *lead = &list->parts[first];
  const schema_field *own = &store_schema(lead->splits[0])->fields[field];
  size_t ordered = json_integer_value(json_array_get(lead->label.ordered, field));
  TRY(name_list_add_all(names, own->classes, MIN(ordered, own->class_count), error));
  size_t numbered = name_list_count(names);
  for (size_t i = first; i < end; i++) {
    for (size_t split = 0; split < list->splits.count; split++) {
      own = &store_schema(list->parts[i].splits[split])->fields[field];
      TRY(name_list_add_all(names, own->classes, own->class_count, error));
    }
  }
  if (lead->label.count)
    name_list_sort(names, numbered, BY_VALUE);
  return STOKER_OK;
}

static stoker_status unite(part_list *list, schema *common, numbering *numbering,
                           stoker_error *error) {
  TRY(join_fields(list, common, error));
  TRY(numbering_start(numbering, common, NULL, error));
  for (size_t first = 0, end; first < list->count; first = end) {
    end = run_end(list, first);
    TRY(check_run(list, first, end, error));
    for (size_t field = 0; field < common->field_count; field++)
      TRY(add_classes(list, first, end, field, &numbering->lists[field], error));
  }
  TRY(check_splits_distinct(list, error));
  return numbering_apply(numbering, common, &list->fields, error);
}

stoker_status parts_open(part_list *list, const io_table *local, const char *const *paths,
                         size_t count, const char *out, reporter *reporter, stoker_error *error) {
  if (!(list->parts = calloc(count, sizeof *list->parts)))
    return FAIL_MEMORY(error);
  list->count = count;
  for (size_t i = 0; i < count; i++) {
    source_set splits;
    const io_table *io = local;
    TRY(connect_part(&list->parts[i], paths[i], out, &io, error));
    TRY(open_part(&list->parts[i], io, &splits, error));
    if (i == 0)
      list->splits = splits;
    TRY(compare_splits(list, &list->parts[i], &splits, error));
    TRY(report_progress_if_due(reporter, error));
  }
  put_in_order(list);
  schema common = {0};
  numbering numbering = {0};
  stoker_status status = unite(list, &common, &numbering, error);
  numbering_free(&numbering);
  schema_free(&common);
  return status;
}

void parts_close(part_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    part *own = &list->parts[i];
    for (size_t split = 0; split < MOST_SPLITS; split++)
      store_release(own->splits[split]);
    if (own->reads)
      long_reads_free(own->reads);
    free(own->reads);
    io_release(own->remote);
    free(own->path);
  }
  free(list->parts);
  schema_free(&list->fields);
}
