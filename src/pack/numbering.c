#include "pack/numbering.h"

#include <stdlib.h>

#include "format/store.h"
#include "pack/reporter.h"

/* The field of the same name or, failing that, the first that has classes. */
static const schema_field *counterpart(const schema *other, const schema_field *field) {
  int same = schema_find(other, field->name);
  if (same >= 0 && other->fields[same].class_count)
    return &other->fields[same];
  for (size_t i = 0; i < other->field_count; i++)
    if (other->fields[i].class_count)
      return &other->fields[i];
  return NULL;
}

static stoker_status copy_lists(numbering *numbering, const schema *fields, const schema *other,
                                stoker_error *error) {
  bool is_used = false;
  for (size_t i = 0; i < fields->field_count; i++) {
    if (!fields->fields[i].class_numbers)
      continue;
    const schema_field *from = counterpart(other, &fields->fields[i]);
    if (!from)
      return FAIL(error, STOKER_ERROR_SOURCE, "%s has no classes for --classes-from to take",
                  numbering->origin);
    TRY(name_list_add_all(&numbering->lists[i], from->classes, from->class_count, error));
    is_used = true;
  }
  return is_used ? STOKER_OK
                 : REFUSE(error, "--classes-from has no use, as these labels are not classes");
}

stoker_status numbering_start(numbering *numbering, const schema *fields, const char *classes_from,
                              stoker_error *error) {
  if (!(numbering->lists = calloc(fields->field_count, sizeof *numbering->lists)))
    return FAIL_MEMORY(error);
  numbering->field_count = fields->field_count;
  if (!classes_from)
    return STOKER_OK;
  store *other;
  TRY(store_open(classes_from, &other, error));
  numbering->origin = strdup(store_path(other));
  stoker_status status = numbering->origin
                             ? copy_lists(numbering, fields, store_schema(other), error)
                             : FAIL_MEMORY(error);
  store_release(other);
  return status;
}

static stoker_status check_known(const numbering *numbering, const name_list *list,
                                 const schema_field *field, stoker_error *error) {
  examples lacking = {0};
  for (size_t i = 0; i < field->class_count; i++)
    if (name_list_find(list, field->classes[i]) < 0)
      examples_add(&lacking, "\"%s\"", field->classes[i]);
  if (lacking.count == 0)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_SOURCE,
              "%s lacks the class%s %s. Rename or remove %s, or pack without --classes-from.",
              numbering->origin, plural(lacking.count, "es"), examples_text(&lacking),
              lacking.count == 1 ? "it" : "them");
}

stoker_status numbering_add(numbering *numbering, const schema *fields, stoker_error *error) {
  for (size_t i = 0; i < fields->field_count; i++) {
    const schema_field *field = &fields->fields[i];
    if (numbering->origin)
      TRY(check_known(numbering, &numbering->lists[i], field, error));
    TRY(name_list_add_all(&numbering->lists[i], field->classes, field->class_count, error));
  }
  return STOKER_OK;
}

stoker_status numbering_add_sorted(numbering *numbering, const schema *const *schemas, size_t count,
                                   name_order order, stoker_error *error) {
  for (size_t field = 0; field < numbering->field_count; field++) {
    name_list *list = &numbering->lists[field];
    size_t numbered = name_list_count(list);
    for (size_t i = 0; i < count; i++)
      TRY(name_list_add_all(list, schemas[i]->fields[field].classes,
                            schemas[i]->fields[field].class_count, error));
    name_list_sort(list, numbered, order);
  }
  return STOKER_OK;
}

stoker_status numbering_apply(const numbering *numbering, const schema *fields, schema *numbered,
                              stoker_error *error) {
  stoker_field *views = calloc(fields->field_count, sizeof *views);
  if (!views)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < fields->field_count; i++) {
    views[i] = fields->fields[i].view;
    views[i].classes = name_list_names(&numbering->lists[i]);
    views[i].class_count = name_list_count(&numbering->lists[i]);
  }
  stoker_status status = schema_from_fields(views, fields->field_count, numbered, error);
  free(views);
  return status;
}

void numbering_free(numbering *numbering) {
  for (size_t i = 0; i < numbering->field_count; i++)
    name_list_free(&numbering->lists[i]);
  free(numbering->lists);
  free(numbering->origin);
  memset(numbering, 0, sizeof *numbering);
}
