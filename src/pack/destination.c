#include "pack/destination.h"

#include <jansson.h>
#include <stdlib.h>

#include "format/manifest.h"
#include "pack/reporter.h"

/* Masks that fit in 8 bits can join those that don't. */
static stoker_status widen_masks(schema *own, const schema *base, stoker_error *error) {
  stoker_field *views = calloc(own->field_count, sizeof *views);
  if (!views)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < own->field_count; i++) {
    views[i] = own->fields[i].view;
    if (views[i].type == STOKER_FIELD_MASK && i < base->field_count &&
        base->fields[i].view.dtype == STOKER_DTYPE_UINT16)
      views[i].dtype = STOKER_DTYPE_UINT16;
  }
  schema widened;
  stoker_status status = schema_from_fields(views, own->field_count, &widened, error);
  free(views);
  schema_free(own);
  *own = widened;
  return status;
}

static const char *list_fields(const schema *schema, examples *list) {
  for (size_t i = 0; i < schema->field_count; i++) {
    stoker_error form;
    schema_field_form(&schema->fields[i], form.message, sizeof form.message);
    examples_add(list, "%s (%s)", schema->fields[i].name, form.message);
  }
  return examples_text(list);
}

static stoker_status continue_base(destination *destination, const char *out, const schema *base,
                                   stoker_error *error) {
  TRY(widen_masks(&destination->schema, base, error));
  if (!schemas_match(&destination->schema, base))
    return FAIL(error, STOKER_ERROR_SOURCE,
                "can't append to %s: its fields are %s, and the new records have %s. Give the "
                "options that it was packed with.",
                out, list_fields(base, &(examples){0}),
                list_fields(&destination->schema, &(examples){0}));
  return numbering_add(&destination->numbering, base, error);
}

stoker_status destination_open(destination *destination, const io_table *io, const char *out,
                               const stoker_field *fields, size_t field_count,
                               const stoker_pack_options *options, bool keeps_shards,
                               stoker_error *error) {
  TRY(schema_from_fields(fields, field_count, &destination->schema, error));
  TRY(numbering_start(&destination->numbering, &destination->schema, options->classes_from, error));
  store_writer_options storing = {
      io,          &destination->schema, options->shard_size, options->overwrite, options->append,
      keeps_shards};
  TRY(store_writer_open(out, &storing, &destination->writer, error));
  const manifest *base = store_writer_base(destination->writer);
  return base ? continue_base(destination, out, &base->schema, error) : STOKER_OK;
}

typedef struct {
  size_t field, end;
  const char *name;
} named_class;

static bool next_class(const byte_buffer *names, named_class *named) {
  if (named->end == names->size)
    return false;
  named->field = load_u16(names->data + named->end);
  named->name = (const char *)names->data + named->end + sizeof(uint16_t);
  named->end += sizeof(uint16_t) + strlen(named->name) + 1;
  return true;
}

stoker_status destination_number(destination *destination, record_builder *record,
                                 const byte_buffer *names, stoker_error *error) {
  const numbering *numbering = &destination->numbering;
  for (named_class named = {0}; numbering->origin && next_class(names, &named);)
    if (name_list_find(&numbering->lists[named.field], named.name) < 0)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "%s lacks its class \"%s\". Pack without --classes-from.", numbering->origin,
                  named.name);
  for (named_class named = {0}; next_class(names, &named);) {
    int64_t place;
    TRY(schema_add_class(&destination->schema, named.field, named.name, &place, error));
    store_u64(record_columns(record) + destination->schema.fields[named.field].column_at, place);
  }
  return STOKER_OK;
}

stoker_status destination_prepare(destination *destination, json_t *run, stoker_error *error) {
  TRY(numbering_add_sorted(&destination->numbering, &(const schema *){&destination->schema}, 1,
                           BY_CODE_POINT, error));
  schema numbered;
  TRY(numbering_apply(&destination->numbering, &destination->schema, &numbered, error));
  const manifest *base = store_writer_base(destination->writer);
  json_t *packs = base && json_is_array(base->packs) ? json_copy(base->packs) : json_array();
  stoker_status status = !packs || json_array_append(packs, run)
                             ? FAIL_MEMORY(error)
                             : store_writer_prepare(destination->writer, &numbered, packs, error);
  json_decref(packs);
  schema_free(&numbered);
  return status;
}

void destination_close(destination *destination) {
  store_writer_close(destination->writer);
  destination->writer = NULL;
  numbering_free(&destination->numbering);
  schema_free(&destination->schema);
}
