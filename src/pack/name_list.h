/* Distinct names in an order, such as those of classes. All zeros is an empty list. */
#ifndef STOKER_PACK_NAME_LIST_H
#define STOKER_PACK_NAME_LIST_H

#include "base/buffer.h"

typedef struct {
  byte_buffer names;     /* of char * */
  struct json_t *places; /* an object from name to place */
} name_list;

typedef enum {
  BY_CODE_POINT,
  BY_VALUE /* if all are whole numbers, and else by code point */
} name_order;

static inline const char *const *name_list_names(const name_list *list) {
  return (const char *const *)list->names.data;
}
static inline size_t name_list_count(const name_list *list) {
  return list->names.size / sizeof(char *);
}

/* Copies the name to the end, unless the list has it. */
stoker_status name_list_add(name_list *list, const char *name, stoker_error *error);
stoker_status name_list_add_all(name_list *list, const char *const *names, size_t count,
                                stoker_error *error);

/* The name's place, or -1. */
int64_t name_list_find(const name_list *list, const char *name);

/* Sorts the names from place `first` on. */
void name_list_sort(name_list *list, size_t first, name_order order);

void name_list_free(name_list *list);

#endif
