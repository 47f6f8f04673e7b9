#include "loader/index_ahead.h"

#include "base/threads.h"

enum { MOST_RUNS = 32 };

typedef struct {
  store *store;
  record_range runs[MOST_RUNS];
  int count;
  atomic_int taken;
} run_list;

static bool is_listed(const run_list *list, uint64_t record) {
  for (int i = list->count - 1; i >= 0; i--)
    if (list->runs[i].first <= record && record < list->runs[i].end)
      return true;
  return false;
}

static void *load_run(void *context) {
  run_list *list = context;
  (void)store_load_index(list->store, list->runs[atomic_fetch_add(&list->taken, 1)], NULL);
  return NULL;
}

int64_t index_ahead(const stoker_dataset *dataset, int64_t first, int64_t end) {
  if (!dataset_is_remote(dataset))
    return end;
  run_list list = {.store = dataset->store};
  int64_t index = first;
  for (; index < end && list.count < MOST_RUNS; index++) {
    uint64_t record = dataset_record(dataset, index);
    if (!is_listed(&list, record) && !store_holds_row(list.store, record))
      list.runs[list.count++] = store_index_run(list.store, record);
  }
  if (list.count > 1) {
    thread_pool readers;
    (void)thread_pool_start(&readers, list.count, "stoker-index", load_run, &list, NULL);
    thread_pool_join(&readers);
  }
  return index;
}
