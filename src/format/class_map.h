/* Turns the class numbers of shards into the manifest's. Shards with the same description share a
 * map. Any number of threads may use a list at once. Messages give the cause alone. */
#ifndef STOKER_FORMAT_CLASS_MAP_H
#define STOKER_FORMAT_CLASS_MAP_H

#include <stdatomic.h>

#include "format/schema.h"

typedef struct class_map class_map;

/* All zeros but for `schema`, the manifest's, is an empty list. It owns its maps. */
typedef struct {
  const schema *schema;
  class_map *_Atomic first;
} class_map_list;

/* The map of the description with this hash, or NULL. */
const class_map *class_map_find(class_map_list *list, uint64_t description_hash);

/* Makes the map of a description, unless there is one. Fails if its fields aren't the manifest's.
 */
stoker_status class_map_add(class_map_list *list, byte_span description, const class_map **map,
                            stoker_error *error);

/* Renumbers the classes in one record's columns. */
stoker_status class_map_apply(const class_map *map, uint8_t *columns, stoker_error *error);

/* Renumbers the value of a `classes` field. */
stoker_status class_map_places(const class_map *map, size_t field, uint32_t *places, size_t count,
                               stoker_error *error);

void class_map_list_free(class_map_list *list);

#endif
