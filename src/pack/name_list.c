#include "pack/name_list.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MOST_DIGITS = 18 }; /* that always fit in an int64_t */

stoker_status name_list_add(name_list *list, const char *name, stoker_error *error) {
  if (name_list_find(list, name) >= 0)
    return STOKER_OK;
  size_t place = name_list_count(list);
  TRY(buffer_reserve(&list->names, list->names.size + sizeof(char *), error));
  if (!list->places)
    list->places = json_object();
  char *copy = strdup(name);
  if (!copy || json_object_set_new_nocheck(list->places, name, json_integer((json_int_t)place))) {
    free(copy);
    return FAIL_MEMORY(error);
  }
  ((char **)list->names.data)[place] = copy;
  list->names.size += sizeof copy;
  return STOKER_OK;
}

stoker_status name_list_add_all(name_list *list, const char *const *names, size_t count,
                                stoker_error *error) {
  for (size_t i = 0; i < count; i++)
    TRY(name_list_add(list, names[i], error));
  return STOKER_OK;
}

int64_t name_list_find(const name_list *list, const char *name) {
  const json_t *place = json_object_get(list->places, name);
  return place ? json_integer_value(place) : -1;
}

/* Such as "7", "-1" and, from a table whose column had gaps, "2.0". */
static bool is_whole_number(const char *name) {
  name += *name == '-';
  size_t digits = strspn(name, "0123456789");
  const char *rest = name + digits;
  if (*rest == '.')
    rest += 1 + strspn(rest + 1, "0");
  return digits && digits <= MOST_DIGITS && !*rest;
}

static int compare_text(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_values(const void *a, const void *b) {
  long long left = strtoll(*(char *const *)a, NULL, 10),
            right = strtoll(*(char *const *)b, NULL, 10);
  return left == right ? compare_text(a, b) : left < right ? -1 : 1;
}

void name_list_sort(name_list *list, size_t first, name_order order) {
  char **names = (char **)list->names.data;
  size_t count = name_list_count(list);
  if (first >= count)
    return;
  for (size_t i = first; i < count && order == BY_VALUE; i++)
    order = is_whole_number(names[i]) ? BY_VALUE : BY_CODE_POINT;
  qsort(names + first, count - first, sizeof *names,
        order == BY_VALUE ? compare_values : compare_text);
  for (size_t i = first; i < count; i++)
    json_integer_set(json_object_get(list->places, names[i]), (json_int_t)i);
}

void name_list_free(name_list *list) {
  for (size_t i = 0; i < name_list_count(list); i++)
    free(((char **)list->names.data)[i]);
  buffer_free(&list->names);
  json_decref(list->places);
  list->places = NULL;
}
