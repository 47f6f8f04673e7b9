#include "format/class_map.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/hash.h"

typedef struct {
  int64_t *numbers;
  size_t count;
} field_map;

struct class_map {
  class_map *next;
  const schema *schema;
  uint64_t description_hash;
  field_map fields[];
};

const class_map *class_map_find(class_map_list *list, uint64_t description_hash) {
  const class_map *map = atomic_load(&list->first);
  while (map && map->description_hash != description_hash)
    map = map->next;
  return map;
}

static stoker_status map_field(const schema_field *own, const schema_field *common, field_map *map,
                               stoker_error *error) {
  if (own->class_count && !(map->numbers = calloc(own->class_count, sizeof *map->numbers)))
    return FAIL_MEMORY(error);
  for (; map->count < own->class_count; map->count++) {
    const char *name = own->classes[map->count];
    if ((map->numbers[map->count] = schema_find_class(common, name)) < 0)
      return FAIL(error, STOKER_ERROR_CORRUPT, "the manifest lacks its class \"%s\"", name);
  }
  return STOKER_OK;
}

static stoker_status fill_map(class_map *map, byte_span description, stoker_error *error) {
  schema own;
  TRY(schema_from_description(description, &own, error));
  stoker_status status = STOKER_OK;
  if (!schema_fits(&own, map->schema))
    status = FAIL(error, STOKER_ERROR_CORRUPT, "its fields are not the manifest's");
  for (size_t i = 0; i < own.field_count && status == STOKER_OK; i++)
    status = map_field(&own.fields[i], &map->schema->fields[i], &map->fields[i], error);
  schema_free(&own);
  return status;
}

static void destroy_map(class_map *map) {
  for (size_t i = 0; i < map->schema->field_count; i++)
    free(map->fields[i].numbers);
  free(map);
}

stoker_status class_map_add(class_map_list *list, byte_span description, const class_map **map,
                            stoker_error *error) {
  uint64_t hash = hash_bytes(description.data, description.size, 0);
  if ((*map = class_map_find(list, hash)))
    return STOKER_OK;
  class_map *made = calloc(1, sizeof *made + list->schema->field_count * sizeof *made->fields);
  if (!made)
    return FAIL_MEMORY(error);
  made->schema = list->schema;
  made->description_hash = hash;
  stoker_status status = fill_map(made, description, error);
  if (status != STOKER_OK) {
    destroy_map(made);
    return status;
  }
  /* Threads that race here each add their own, which costs only memory. */
  made->next = atomic_load(&list->first);
  while (!atomic_compare_exchange_weak(&list->first, &made->next, made))
    continue;
  *map = made;
  return STOKER_OK;
}

static stoker_status renumber(const field_map *map, int64_t *number, stoker_error *error) {
  if ((uint64_t)*number >= map->count)
    return FAIL(error, STOKER_ERROR_CORRUPT, "it has class %" PRId64 ", which the shard lacks",
                *number);
  *number = map->numbers[*number];
  return STOKER_OK;
}

stoker_status class_map_apply(const class_map *map, uint8_t *columns, stoker_error *error) {
  for (size_t i = 0; i < map->schema->field_count; i++) {
    if (map->schema->fields[i].type != FIELD_CLASS)
      continue;
    uint8_t *column = columns + map->schema->fields[i].column_at;
    int64_t number = (int64_t)load_u64(column);
    if (number != -1)
      TRY(renumber(&map->fields[i], &number, error));
    store_u64(column, number);
  }
  return STOKER_OK;
}

stoker_status class_map_places(const class_map *map, size_t field, uint32_t *places, size_t count,
                               stoker_error *error) {
  for (size_t i = 0; i < count; i++) {
    int64_t number = places[i];
    TRY(renumber(&map->fields[field], &number, error));
    places[i] = (uint32_t)number;
  }
  return STOKER_OK;
}

void class_map_list_free(class_map_list *list) {
  for (class_map *map = atomic_exchange(&list->first, NULL), *next; map; map = next) {
    next = map->next;
    destroy_map(map);
  }
}
