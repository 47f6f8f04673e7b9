#include "loader/gpu_feed.h"

#include <stdlib.h>

#include "base/threads.h"
#include "codec/stored.h"

typedef struct {
  gpu_part *part;
  gpu_feed_report *report;
  void *owner;
  atomic_bool *suspects;
} sent_part;

struct gpu_feed {
  const stoker_dataset *dataset;
  gpu_engine *engine;
  thread_pool thread;

  pthread_mutex_t lock; /* of all below */
  pthread_cond_t changed;
  bool stopping;
  sent_part *ring; /* with room for all of the engine's parts */
  size_t capacity, head, count;
};

/* ---- The feed's thread ---- */

static void conclude(gpu_feed *feed, sent_part sent) {
  stoker_error error;
  gpu_tag tag = {0};
  stoker_status status = gpu_engine_wait(sent.part, &error);
  if (status == STOKER_OK && sent.suspects)
    gpu_part_mark_malformed(sent.part, sent.suspects);
  else if (status == STOKER_OK && (status = gpu_part_check(sent.part, &tag, &error)) != STOKER_OK)
    store_blame(feed->dataset->store, tag.record, status, &error);
  gpu_engine_give_back(feed->engine, sent.part);
  sent.report(sent.owner, tag.row, status, &error);
}

static void *follow_parts(void *context) {
  gpu_feed *feed = context;
  pthread_mutex_lock(&feed->lock);
  while (feed->count || !feed->stopping) {
    if (!feed->count) {
      pthread_cond_wait(&feed->changed, &feed->lock);
      continue;
    }
    sent_part oldest = feed->ring[feed->head];
    feed->head = (feed->head + 1) % feed->capacity;
    feed->count--;
    pthread_mutex_unlock(&feed->lock);
    conclude(feed, oldest);
    pthread_mutex_lock(&feed->lock);
  }
  pthread_mutex_unlock(&feed->lock);
  return NULL;
}

static stoker_status start(gpu_feed *feed, const recipe *recipe, const gpu_engine_options *options,
                           const canvas *like, stoker_error *error) {
  TRY(gpu_engine_open(options, &feed->engine, error));
  for (int view = 1; view < recipe->view_count; view++)
    TRY(gpu_engine_add_values(feed->engine, &recipe->views[view].values, error));
  TRY(gpu_engine_check(feed->engine, like, error));
  feed->capacity = gpu_engine_part_count(feed->engine);
  feed->ring = calloc(feed->capacity, sizeof *feed->ring);
  if (!feed->ring)
    return FAIL_MEMORY(error);
  return thread_pool_start(&feed->thread, 1, "stoker-gpu", follow_parts, feed, error);
}

stoker_status gpu_feed_open(const recipe *recipe, const gpu_engine_options *options,
                            const canvas *like, gpu_feed **opened, stoker_error *error) {
  gpu_feed *feed = malloc(sizeof *feed);
  if (!feed)
    return FAIL_MEMORY(error);
  *feed = (gpu_feed){recipe->dataset, .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
  stoker_status status = start(feed, recipe, options, like, error);
  if (status == STOKER_OK)
    *opened = feed;
  else
    gpu_feed_close(feed);
  return status;
}

void gpu_feed_stop(gpu_feed *feed) {
  if (!feed)
    return;
  pthread_mutex_lock(&feed->lock);
  feed->stopping = true;
  pthread_mutex_unlock(&feed->lock);
  pthread_cond_signal(&feed->changed);
  thread_pool_join(&feed->thread);
}

void gpu_feed_close(gpu_feed *feed) {
  if (!feed)
    return;
  gpu_feed_stop(feed);
  gpu_engine_close(feed->engine);
  pthread_cond_destroy(&feed->changed);
  pthread_mutex_destroy(&feed->lock);
  free(feed->ring);
  free(feed);
}

/* ---- Writers ---- */

stoker_status gpu_writer_flush(gpu_writer *writer, stoker_error *error) {
  gpu_feed *feed = writer->feed;
  gpu_part *part = writer->part;
  if (!part)
    return STOKER_OK;
  writer->part = NULL;
  bool empty = gpu_part_is_empty(part);
  stoker_status status = empty ? STOKER_OK : gpu_engine_start(feed->engine, part, error);
  if (empty || status != STOKER_OK) {
    gpu_engine_give_back(feed->engine, part);
    return status;
  }
  writer->parts_sent++;
  pthread_mutex_lock(&feed->lock);
  feed->ring[(feed->head + feed->count++) % feed->capacity] =
      (sent_part){part, writer->report, writer->owner, writer->suspects};
  pthread_mutex_unlock(&feed->lock);
  pthread_cond_signal(&feed->changed);
  return STOKER_OK;
}

static gpu_part *open_part(gpu_writer *writer) {
  if (!writer->part) {
    int64_t asked = clock_now();
    writer->part = gpu_engine_take(writer->feed->engine);
    writer->nanoseconds_waited += clock_now() - asked;
  }
  return writer->part;
}

static stoker_status add_tiles(gpu_writer *writer, reading *record, int field, const plan *plan,
                               gpu_target target, int32_t row, stoker_error *error) {
  if (!record->dataset->store)
    return STOKER_ERROR_UNSUPPORTED;
  image_info image = image_info_load(dataset_column(record->dataset, &record->row, field));
  if (image.codec != CODEC_TILES)
    return STOKER_ERROR_UNSUPPORTED;
  section data;
  TRY(reading_open(record, error));
  TRY(find_image_data(&record->record, field, &image, &data, error));
  gpu_tag tag = {record->row.record, row};
  for (;;) {
    gpu_part *part = open_part(writer);
    stoker_status status = gpu_part_add_tiles(part, plan, &data, &image, target, tag, error);
    if (status != STOKER_AGAIN || gpu_part_is_empty(part))
      return status;
    TRY(gpu_writer_flush(writer, error));
  }
}

/* The last erasings are left to the GPU, since bytes may not hold their values. */
static stoker_status make_bytes(gpu_writer *writer, reading *record, int field, plan shortened,
                                const canvas *out, stoker_error *error) {
  canvas bytes = {.width = out->width, .height = out->height, .channels = out->channels};
  TRY(buffer_reserve(&writer->pixels, canvas_size(&bytes), error));
  bytes.data = writer->pixels.data;
  shortened.count = plan_before_erasings(&shortened);
  return reading_run(record, field, &shortened, &bytes, error);
}

static stoker_status add_pixels(gpu_writer *writer, const plan *plan, gpu_target target,
                                stoker_error *error) {
  for (uint32_t done = 0;;) {
    stoker_status status =
        gpu_part_add_pixels(open_part(writer), plan, writer->pixels.data, &done, target, error);
    if (status != STOKER_AGAIN)
      return status;
    TRY(gpu_writer_flush(writer, error));
  }
}

stoker_status gpu_writer_add(gpu_writer *writer, reading *record, int field, const plan *plan,
                             const canvas *out, int32_t row, stoker_error *error) {
  if (writer->only_checks)
    return make_bytes(writer, record, field, *plan, out, error);
  gpu_target target = gpu_engine_target(writer->feed->engine, out);
  stoker_status status = add_tiles(writer, record, field, plan, target, row, error);
  writer->images_decoded += status == STOKER_OK;
  /* A corrupt record goes on to the CPU too, which finds whichever of its faults comes first. */
  if (status != STOKER_AGAIN && status != STOKER_ERROR_UNSUPPORTED &&
      status != STOKER_ERROR_CORRUPT)
    return status;

  TRY(make_bytes(writer, record, field, *plan, out, error));
  return add_pixels(writer, plan, target, error);
}

stoker_status gpu_writer_mix(gpu_writer *writer, const mix_plan *mix, const canvas *first_sample,
                             int32_t rows, stoker_error *error) {
  /* Nothing is waiting to be sent, so the part has room. */
  gpu_target target = gpu_engine_target(writer->feed->engine, first_sample);
  stoker_status status = gpu_part_add_mix(open_part(writer), mix, target, rows, error);
  stoker_status sent = gpu_writer_flush(writer, error);
  return status == STOKER_OK ? sent : status;
}

void gpu_writer_free(gpu_writer *writer) {
  buffer_free(&writer->pixels);
}
