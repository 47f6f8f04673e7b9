#include "pack/pipeline.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/threads.h"
#include "format/record_layout.h"
#include "io/io.h"
#include "pack/fetched_items.h"

/* Workers may be this many items ahead, which with small images bridges the sync of a shard. Waking
 * the taker costs as much as a small image does, so it sleeps until there are WAKING_SIZE bytes. */
enum { MOST_AHEAD = 4096, WAKING_SIZE = 256 << 10, LEAST_SIZE = 1 << 10 };

#define MIB ((size_t)1 << 20)
#define BASE_BUDGET (32 * MIB)
#define THREAD_BUDGET (80 * MIB)
#define LARGEST_BUDGET (2048 * MIB)

typedef struct {
  item_result result;
  size_t charge; /* its share of `used` */
  bool is_done;
} job;

struct pipeline {
  pipeline_options options;
  thread_pool pool;
  fetched_items *fetched;       /* of a remote source */
  pthread_mutex_t stream_mutex; /* held from claiming a stream's item until it is read */
  pthread_mutex_t mutex;
  pthread_cond_t has_room, has_result;
  size_t next_to_claim, next_to_take;
  size_t count; /* of items. In a stream it is unknown until the end, which counts as one */
  size_t used;
  size_t unseen; /* bytes handed in since the taker was woken */
  int waiters;   /* workers that wait for room */
  atomic_bool is_stopping;
  size_t job_count;
  job jobs[]; /* item n has job n % job_count */
};

typedef struct {
  pipeline *pipeline;
  size_t number; /* of the item in hand */
  job *job;
  source_item item;
  record_maker maker;
  stoker_error error;
} worker;

size_t pipeline_default_budget(int threads) {
  size_t budget = MIN(BASE_BUDGET + threads * THREAD_BUDGET, LARGEST_BUDGET);
  long pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? MIN(budget, (size_t)pages * getpagesize() / 4) : budget;
}

/* ---- Taking turns ---- */

static void wait_for_room(pipeline *line) {
  pthread_cond_signal(&line->has_result);
  line->waiters++;
  pthread_cond_wait(&line->has_room, &line->mutex);
  line->waiters--;
}

/* False when there is no more to do. */
static bool claim_item(worker *worker) {
  pipeline *line = worker->pipeline;
  pthread_mutex_lock(&line->mutex);
  while (!line->is_stopping && line->next_to_claim < line->count &&
         line->next_to_claim - line->next_to_take == line->job_count)
    wait_for_room(line);
  bool claimed = !line->is_stopping && line->next_to_claim < line->count;
  if (claimed) {
    worker->number = line->next_to_claim++;
    worker->job = &line->jobs[worker->number % line->job_count];
  }
  pthread_mutex_unlock(&line->mutex);
  return claimed;
}

/* Waits until the worker's item may take this many more bytes. */
static stoker_status admit(void *context, size_t size, stoker_error *error) {
  worker *worker = context;
  pipeline *line = worker->pipeline;
  pthread_mutex_lock(&line->mutex);
  while (!line->is_stopping && worker->number != line->next_to_take &&
         line->used + size > line->options.budget)
    wait_for_room(line);
  line->used += size;
  worker->job->charge += size;
  bool is_stopping = line->is_stopping;
  pthread_mutex_unlock(&line->mutex);
  return is_stopping ? FAIL(error, STOKER_ERROR_CANCELLED, "stopped") : STOKER_OK;
}

/* From now on the job is charged for its record alone. */
static void hand_in(worker *worker) {
  pipeline *line = worker->pipeline;
  job *job = worker->job;
  size_t charge = job->result.record.head.capacity + job->result.record.body.capacity;
  pthread_mutex_lock(&line->mutex);
  line->used = line->used - job->charge + charge;
  job->charge = charge;
  job->is_done = true;
  line->unseen += MAX(charge, LEAST_SIZE);
  bool must_wake =
      line->jobs[line->next_to_take % line->job_count].is_done &&
      (line->unseen >= WAKING_SIZE || line->waiters || line->next_to_claim == line->count);
  if (must_wake)
    line->unseen = 0;
  pthread_mutex_unlock(&line->mutex);
  pthread_cond_broadcast(&line->has_room);
  if (must_wake)
    pthread_cond_signal(&line->has_result);
}

/* ---- One item ---- */

/* Memory that a worker keeps is outside the budget, so it keeps no more than its share. */
static bool is_large(const worker *worker) {
  const pipeline_options *options = &worker->pipeline->options;
  return worker->job->charge > options->budget / options->threads;
}

static void free_scratch(worker *worker) {
  item_free(&worker->item, worker->maker.schema->field_count);
  record_maker_free(&worker->maker);
}

static stoker_status fetch_item(worker *worker) {
  const pipeline_options *options = &worker->pipeline->options;
  source *source = options->source;
  content budget = {.admit = admit, .context = worker};
  TRY(item_clear(&worker->item, source->fields, source->field_count, &budget, &worker->error));
  if (worker->pipeline->fetched)
    return fetched_items_take(worker->pipeline->fetched, worker->number, &budget, &worker->item,
                              &worker->error);
  return source->get ? source->get(source, worker->number, &worker->item, &worker->error)
                     : source->next(source, &worker->item, &worker->error);
}

/* Claims and fetches an item, and leaves the outcome in its job. False when there is no more. */
static bool take_turn(worker *worker) {
  pipeline *line = worker->pipeline;
  if (line->options.source->get) {
    bool claimed = claim_item(worker);
    if (claimed)
      worker->job->result.status = fetch_item(worker);
    return claimed;
  }
  pthread_mutex_lock(&line->stream_mutex);
  bool claimed = claim_item(worker);
  stoker_status status = claimed ? worker->job->result.status = fetch_item(worker) : STOKER_OK;
  if (status != STOKER_OK && status != STOKER_ERROR_SOURCE) {
    pthread_mutex_lock(&line->mutex);
    line->count = line->next_to_claim;
    pthread_mutex_unlock(&line->mutex);
  }
  pthread_mutex_unlock(&line->stream_mutex);
  return claimed;
}

/* A copy takes just the room that it needs while it waits, and leaves the builder warm. */
static stoker_status keep_record(worker *worker, record_builder *kept) {
  const record_builder *made = &worker->maker.record;
  if (is_large(worker)) {
    *kept = *made;
    worker->maker.record = (record_builder){0};
    return STOKER_OK;
  }
  *kept = (record_builder){.columns_size = made->columns_size, .section_at = made->section_at};
  TRY(buffer_reserve(&kept->head, made->head.size + CHECKSUM_SIZE, &worker->error));
  TRY(buffer_append(&kept->head, made->head.data, made->head.size, &worker->error));
  return buffer_append(&kept->body, made->body.data, made->body.size, &worker->error);
}

static stoker_status make_record(worker *worker, item_result *result) {
  const source_item *item = &worker->item;
  size_t memory = record_memory(&worker->maker, item->values);
  TRY(admit(worker, MIN(memory, LARGEST_BUDGET), &worker->error));
  stoker_status status = record_make(&worker->maker, item->key, item->values, &worker->error);
  result->notes = worker->maker.notes;
  const byte_buffer *names = &worker->maker.names;
  if (status == STOKER_OK && names->size)
    TRY(buffer_append(&result->names, names->data, names->size, &worker->error));
  if (status == STOKER_OK)
    return keep_record(worker, &result->record);
  size_t field = result->notes.field;
  if (item->origins[field])
    error_prepend(&worker->error, "its %s %s: ", worker->maker.schema->fields[field].name,
                  item->origins[field]);
  return status == STOKER_ERROR_ARGUMENT ? STOKER_ERROR_SOURCE : status;
}

static stoker_status process(worker *worker, item_result *result) {
  const source_item *item = &worker->item;
  size_t field_count = result->status == STOKER_OK ? worker->maker.schema->field_count : 0;
  result->hash = item_hash(item, field_count);
  result->share = item->share;
  TRY(result->status);
  for (size_t i = 0; i < field_count; i++)
    result->size += item->values[i].data ? item->values[i].size : 0;
  return worker->number < worker->pipeline->options.first_made ? STOKER_OK
                                                               : make_record(worker, result);
}

static void *work(void *context) {
  pipeline *line = context;
  worker worker = {.pipeline = line,
                   .maker = {.schema = line->options.schema,
                             .shrinking = shrink_options_of(line->options.pack)}};
  io_give_up_when(&line->is_stopping);
  while (take_turn(&worker)) {
    item_result *result = &worker.job->result;
    result->status = process(&worker, result);
    if (result->status != STOKER_OK && (!(result->key = strdup(worker.item.key)) ||
                                        !(result->cause = strdup(worker.error.message))))
      result->status = STOKER_ERROR_MEMORY;
    if (is_large(&worker))
      free_scratch(&worker);
    hand_in(&worker);
  }
  free_scratch(&worker);
  return NULL;
}

/* ---- The taker's side ---- */

stoker_status pipeline_start(const pipeline_options *options, pipeline **started,
                             stoker_error *error) {
  *started = NULL;
  source *source = options->source;
  if (!source->get)
    TRY(source->rewind(source, error));
  size_t count = source->get ? (size_t)source->count : SIZE_MAX;
  size_t job_count = MAX(MIN(count, MOST_AHEAD), 1);
  pipeline *line = calloc(1, sizeof *line + job_count * sizeof *line->jobs);
  if (!line)
    return FAIL_MEMORY(error);
  line->options = *options;
  line->options.threads = MIN((size_t)options->threads, job_count);
  line->job_count = job_count;
  line->count = count;
  pthread_mutex_init(&line->stream_mutex, NULL);
  pthread_mutex_init(&line->mutex, NULL);
  condition_init(&line->has_room);
  condition_init(&line->has_result);
  stoker_status status = source->is_remote
                             ? fetched_items_start(source, line->options.threads,
                                                   options->budget / 2, &line->fetched, error)
                             : STOKER_OK;
  if (status == STOKER_OK)
    status =
        thread_pool_start(&line->pool, line->options.threads, "stoker-pack", work, line, error);
  if (status == STOKER_OK)
    *started = line;
  else
    pipeline_stop(line);
  return status;
}

item_result *pipeline_peek(pipeline *line, int64_t deadline) {
  static item_result end = {.status = STOKER_END};
  pthread_mutex_lock(&line->mutex);
  job *job = &line->jobs[line->next_to_take % line->job_count];
  bool is_over = line->next_to_take == line->count;
  while (!is_over && !job->is_done &&
         condition_wait_until(&line->has_result, &line->mutex, deadline))
    continue;
  item_result *result = is_over ? &end : job->is_done ? &job->result : NULL;
  pthread_mutex_unlock(&line->mutex);
  return result;
}

static void free_result(item_result *result) {
  buffer_free(&result->names);
  free(result->key);
  free(result->cause);
  record_builder_free(&result->record);
}

void pipeline_advance(pipeline *line) {
  job *taken = &line->jobs[line->next_to_take % line->job_count];
  free_result(&taken->result);
  pthread_mutex_lock(&line->mutex);
  line->used -= taken->charge;
  *taken = (job){0};
  line->next_to_take++;
  pthread_mutex_unlock(&line->mutex);
  pthread_cond_broadcast(&line->has_room);
}

void pipeline_stop(pipeline *line) {
  if (!line)
    return;
  pthread_mutex_lock(&line->mutex);
  line->is_stopping = true;
  pthread_mutex_unlock(&line->mutex);
  pthread_cond_broadcast(&line->has_room);
  thread_pool_join(&line->pool);
  fetched_items_stop(line->fetched);
  for (size_t i = 0; i < line->job_count; i++)
    free_result(&line->jobs[i].result);
  pthread_cond_destroy(&line->has_room);
  pthread_cond_destroy(&line->has_result);
  pthread_mutex_destroy(&line->mutex);
  pthread_mutex_destroy(&line->stream_mutex);
  free(line);
}
