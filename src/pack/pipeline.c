#include "pack/pipeline.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/threads.h"
#include "format/record_layout.h"
#include "io/io.h"
#include "pack/image_record.h"

/* Workers may be this many files ahead, which with small images bridges the sync of a shard. */
enum { MOST_AHEAD = 16384 };

#define MIB ((size_t)1 << 20)
#define BASE_BUDGET (32 * MIB)
#define THREAD_BUDGET (80 * MIB)
#define LARGEST_BUDGET (2048 * MIB)
#define LARGEST_FILE (2048 * MIB)

typedef struct {
  file_result result;
  size_t charge; /* its share of `used` */
  bool is_done;
} job;

struct pipeline {
  pipeline_options options;
  thread_pool pool;
  pthread_mutex_t mutex;
  pthread_cond_t has_room, has_result;
  size_t next_to_claim, next_to_take;
  size_t used;
  bool is_stopping;
  size_t job_count;
  job jobs[]; /* file n has job n % job_count */
};

typedef struct {
  pipeline *pipeline;
  size_t number; /* of the file in hand */
  job *job;
  image_encoder *encoder;
  byte_buffer file;
  record_builder record;
  stoker_error error;
} worker;

size_t pipeline_default_budget(int threads) {
  size_t budget = MIN(BASE_BUDGET + threads * THREAD_BUDGET, LARGEST_BUDGET);
  long pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? MIN(budget, (size_t)pages * getpagesize() / 4) : budget;
}

/* ---- Taking turns ---- */

/* False when there is no more to do. */
static bool claim_file(worker *worker) {
  pipeline *line = worker->pipeline;
  size_t count = source_file_count(line->options.source);
  pthread_mutex_lock(&line->mutex);
  while (!line->is_stopping && line->next_to_claim < count &&
         line->next_to_claim - line->next_to_take == line->job_count)
    pthread_cond_wait(&line->has_room, &line->mutex);
  bool claimed = !line->is_stopping && line->next_to_claim < count;
  if (claimed) {
    worker->number = line->next_to_claim++;
    worker->job = &line->jobs[worker->number % line->job_count];
  }
  pthread_mutex_unlock(&line->mutex);
  return claimed;
}

/* Waits until the file in hand may take this many more bytes. */
static stoker_status admit(worker *worker, size_t size) {
  pipeline *line = worker->pipeline;
  pthread_mutex_lock(&line->mutex);
  while (!line->is_stopping && worker->number != line->next_to_take &&
         line->used + size > line->options.budget)
    pthread_cond_wait(&line->has_room, &line->mutex);
  line->used += size;
  worker->job->charge += size;
  bool is_stopping = line->is_stopping;
  pthread_mutex_unlock(&line->mutex);
  return is_stopping ? FAIL(&worker->error, STOKER_ERROR_CANCELLED, "stopped") : STOKER_OK;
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
  bool is_awaited = worker->number == line->next_to_take;
  pthread_mutex_unlock(&line->mutex);
  pthread_cond_broadcast(&line->has_room);
  if (is_awaited)
    pthread_cond_signal(&line->has_result);
}

/* ---- One file ---- */

static stoker_status read_failure(worker *worker, int failure) {
  error_write(&worker->error, "it can't be read: %s", strerror(failure));
  if (!is_shortage(failure))
    return STOKER_ERROR_SOURCE;
  return failure == ENOMEM ? STOKER_ERROR_MEMORY : STOKER_ERROR_IO;
}

static stoker_status read_open_file(worker *worker, io_file file, uint64_t size) {
  if (size > LARGEST_FILE)
    return FAIL(&worker->error, STOKER_ERROR_SOURCE, "it is larger than the limit of 2 GiB");
  TRY(admit(worker, size));
  worker->file.size = 0;
  TRY(buffer_reserve(&worker->file, size, &worker->error));
  int failure = io_posix.read(&io_posix, file, 0, worker->file.data, size, &worker->file.size);
  return failure ? read_failure(worker, failure) : STOKER_OK;
}

static stoker_status read_file(worker *worker, const char *key) {
  char *path = path_join(worker->pipeline->options.root, key);
  if (!path)
    return FAIL_MEMORY(&worker->error);
  io_file file;
  uint64_t size;
  int failure = io_posix.open(&io_posix, path, &file, &size);
  free(path);
  if (failure)
    return read_failure(worker, failure);
  stoker_status status = read_open_file(worker, file, size);
  io_posix.close(&io_posix, file);
  return status;
}

/* Memory that a worker keeps is outside the budget, so it keeps no more than its share. */
static bool is_large(const worker *worker) {
  const pipeline_options *options = &worker->pipeline->options;
  return worker->job->charge > options->budget / options->threads;
}

static void free_scratch(worker *worker) {
  image_encoder_destroy(worker->encoder);
  worker->encoder = NULL;
  buffer_free(&worker->file);
  record_builder_free(&worker->record);
}

/* A copy takes just the room that it needs while it waits, and leaves the builder warm. */
static stoker_status keep_record(worker *worker, record_builder *kept) {
  const record_builder *made = &worker->record;
  if (is_large(worker)) {
    *kept = *made;
    worker->record = (record_builder){0};
    return STOKER_OK;
  }
  *kept = (record_builder){.columns_size = made->columns_size, .section_at = made->section_at};
  TRY(buffer_reserve(&kept->head, made->head.size + CHECKSUM_SIZE, &worker->error));
  TRY(buffer_append(&kept->head, made->head.data, made->head.size, &worker->error));
  return buffer_append(&kept->body, made->body.data, made->body.size, &worker->error);
}

static stoker_status process(worker *worker, file_result *result) {
  const pipeline_options *options = &worker->pipeline->options;
  const source_file *file = &source_files(options->source)[worker->number];
  TRY(read_file(worker, file->key));
  labelled_image image = {file->key, {worker->file.data, worker->file.size}, file->label};
  result->size = image.file.size;
  result->hash = hash_bytes(image.file.data, image.file.size, 0);
  if (options->hash_only)
    return STOKER_OK;

  size_t memory = image_encode_memory(image.file);
  TRY(admit(worker, MIN(memory, LARGEST_BUDGET)));
  if (!worker->encoder && !(worker->encoder = image_encoder_create()))
    return FAIL_MEMORY(&worker->error);
  TRY(image_record_build(worker->encoder, &image, options->how, &worker->record, &worker->error));
  return keep_record(worker, &result->record);
}

static void *work(void *context) {
  worker worker = {.pipeline = context};
  while (claim_file(&worker)) {
    file_result *result = &worker.job->result;
    result->status = process(&worker, result);
    if (result->status != STOKER_OK && !(result->cause = strdup(worker.error.message)))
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
  size_t job_count = MAX(MIN(source_file_count(options->source), MOST_AHEAD), 1);
  pipeline *line = calloc(1, sizeof *line + job_count * sizeof *line->jobs);
  if (!line)
    return FAIL_MEMORY(error);
  line->options = *options;
  line->options.threads = MIN((size_t)options->threads, job_count);
  line->job_count = job_count;
  pthread_mutex_init(&line->mutex, NULL);
  condition_init(&line->has_room);
  condition_init(&line->has_result);
  stoker_status status =
      thread_pool_start(&line->pool, line->options.threads, "stoker-pack", work, line, error);
  if (status == STOKER_OK)
    *started = line;
  else
    pipeline_stop(line);
  return status;
}

file_result *pipeline_peek(pipeline *line, int64_t deadline) {
  pthread_mutex_lock(&line->mutex);
  job *job = &line->jobs[line->next_to_take % line->job_count];
  while (!job->is_done && condition_wait_until(&line->has_result, &line->mutex, deadline))
    continue;
  file_result *result = job->is_done ? &job->result : NULL;
  pthread_mutex_unlock(&line->mutex);
  return result;
}

static void free_result(file_result *result) {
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
  for (size_t i = 0; i < line->job_count; i++)
    free_result(&line->jobs[i].result);
  pthread_cond_destroy(&line->has_room);
  pthread_cond_destroy(&line->has_result);
  pthread_mutex_destroy(&line->mutex);
  free(line);
}
