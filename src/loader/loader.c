/* The public loader: its options, its place in the epochs, and its statistics. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "base/random.h"
#include "base/threads.h"
#include "loader/decoding.h"
#include "loader/prefetch.h"
#include "loader/report.h"
#include "loader/state.h"

enum { MAX_PREFETCH = 1024, SMALL_BATCH_BYTES = 1 << 20 };
#define MAX_EPOCH_SIZE (INT64_C(1) << 48)

struct stoker_loader {
  recipe recipe;
  record_weights weights;
  sample_order order;
  uint64_t fingerprint; /* of the records, and how they are drawn */
  decoding decoding;
  batch_pool *pool;
  workers *workers;
  prefetch_queue queue;
  int threads;

  order_place place;  /* after what was delivered, not what was prefetched */
  bool just_restored; /* and nothing delivered since */

  delivery_totals delivered;
  char text[4096]; /* the last JSON that was given out */
};

static const stoker_loader_options default_options = {.struct_size = sizeof default_options,
                                                      .batch_size = 1,
                                                      .world_size = 1,
                                                      .ignore_value = 255,
                                                      .gpu_scratch = GPU_USUAL_SCRATCH};

void stoker_loader_options_init(stoker_loader_options *options, size_t size) {
  options_init(options, size, &default_options, sizeof default_options);
}

static stoker_status check_options(const stoker_loader_options *options, stoker_error *error) {
  if (options->batch_size < 1)
    return REFUSE(error, "batch_size must be at least 1, not %d", options->batch_size);
  if (options->world_size < 1)
    return REFUSE(error, "world_size must be at least 1, not %d", options->world_size);
  if (options->rank < 0 || options->rank >= options->world_size)
    return REFUSE(error, "rank must be from 0 to world_size - 1 (%d), not %d",
                  options->world_size - 1, options->rank);
  if (options->threads < 0 || options->threads > MAX_THREADS)
    return REFUSE(error, "threads must be from 1 to %d, not %d", MAX_THREADS, options->threads);
  if (options->prefetch < 0 || options->prefetch > MAX_PREFETCH)
    return REFUSE(error, "prefetch must be from 1 to %d, not %" PRId64, MAX_PREFETCH,
                  options->prefetch);
  if (options->epoch_size < 0 || options->epoch_size > MAX_EPOCH_SIZE ||
      (options->epoch_size && !options->weights))
    return REFUSE(error, "epoch_size needs weights, and must be from 1 to 2^48");
  if ((unsigned)options->shuffle > STOKER_SHUFFLE_RECORDS ||
      (unsigned)options->pad > STOKER_PAD_RANKS || (unsigned)options->layout > STOKER_LAYOUT_NCHW ||
      (unsigned)options->device > STOKER_DEVICE_CUDA)
    return REFUSE(error, "shuffle, pad, layout or device is not one of its constants");
  return decoding_check_options(options, error);
}

/* The cores, shared among the ranks that the launcher says are on this host. */
static int default_threads(int32_t world_size) {
  static const char *const variables[] = {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
                                          "SLURM_NTASKS_PER_NODE"};
  long neighbours = 0;
  for (size_t i = 0; i < COUNT_OF(variables) && neighbours < 1; i++) {
    const char *value = getenv(variables[i]);
    neighbours = value ? strtol(value, NULL, 10) : 0;
  }
  int64_t share = divide_up(cpu_count(), MAX(MIN(neighbours, world_size), 1));
  return (int)MIN(share, MAX_THREADS);
}

/* Two batches, and enough further samples that no thread idles while the first is finished. */
static int default_prefetch(const recipe *recipe, int threads, int32_t batch_size, bool on_gpu) {
  enum { GPU_RUN = 64, GPU_THREADS = 8 }; /* about a run's photos, and what one GPU keeps busy */
  int64_t batches = 2 + 2 * threads / batch_size;
  /* A small batch is one run, so each thread needs its own, and one for while the trainer wakes. */
  size_t row_size = 0;
  for (size_t i = 0; i < recipe->output_count; i++)
    row_size += recipe->outputs[i].row_size;
  if (row_size <= SMALL_BATCH_BYTES / (size_t)batch_size)
    batches = MAX(batches, 2 * threads);
  /* One more is on the GPU, and runs are longer. */
  if (on_gpu)
    batches += 1 + MIN(threads, GPU_THREADS) * GPU_RUN / MAX(batch_size, GPU_RUN);
  return (int)MIN(batches, MAX_PREFETCH);
}

static stoker_status choose_order(stoker_loader *loader, const stoker_dataset *dataset,
                                  const stoker_loader_options *options, stoker_error *error) {
  bool shuffle = options->shuffle != STOKER_SHUFFLE_NONE || options->weights;
  loader->order = (sample_order){
      .size = options->epoch_size ? options->epoch_size : dataset->size,
      .seed = options->seed,
      .batch_size = options->batch_size,
      .rank = options->rank,
      .world_size = options->world_size,
      .shuffle = shuffle,
      .pad = options->pad == STOKER_PAD_AUTO ? shuffle : options->pad == STOKER_PAD_RANKS,
      .drop_last = options->drop_last != 0};
  loader->fingerprint = dataset->fingerprint;
  if (!options->weights)
    return STOKER_OK;
  TRY(record_weights_init(&loader->weights, options->weights, dataset->size, error));
  loader->order.weights = &loader->weights;
  loader->fingerprint =
      random_key(dataset->fingerprint ^ loader->weights.fingerprint, loader->order.size);
  return STOKER_OK;
}

static stoker_status start(stoker_loader *loader, const stoker_dataset *dataset,
                           const stoker_loader_options *options, stoker_error *error) {
  TRY(recipe_init(&loader->recipe, dataset, options, error));
  TRY(choose_order(loader, dataset, options, error));
  loader->threads = options->threads ? options->threads : default_threads(options->world_size);
  TRY(decoding_choose(&loader->decoding, &loader->recipe, options, loader->threads, error));
  gpu_feed *feed = loader->decoding.feed;
  int prefetch = options->prefetch ? (int)options->prefetch
                                   : default_prefetch(&loader->recipe, loader->threads,
                                                      options->batch_size, feed);

  /* A batch size beyond the data set's must not reserve memory for rows that never come. */
  int32_t most_rows = order_rows(&loader->order, 0);
  for (size_t i = 0; i < loader->recipe.output_count; i++)
    loader->recipe.shapes[i].shape[0] = MAX(most_rows, 1);
  batch_pool_options memory = {.fields = loader->recipe.shapes,
                               .field_count = loader->recipe.output_count,
                               .depth = prefetch,
                               .device = options->device,
                               .device_index = options->device_index,
                               .pinned = options->pin_memory != 0,
                               .made_on_gpu = feed ? recipe_images(&loader->recipe) : 0};
  TRY(batch_pool_create(&memory, &loader->pool, error));
  TRY(workers_start(&loader->recipe, loader->pool, feed, loader->threads, &loader->workers, error));
  TRY(prefetch_init(&loader->queue, loader->workers, &loader->order, prefetch, error));
  loader->delivered.created = clock_now();
  return prefetch_from(&loader->queue, loader->place, error);
}

stoker_status stoker_loader_create(const stoker_dataset *dataset,
                                   const stoker_loader_options *options, stoker_loader **loader,
                                   stoker_error *error) {
  *loader = NULL;
  stoker_loader_options known = default_options;
  TRY(options_read(&known, sizeof known, options, error));
  TRY(check_options(&known, error));
  if (known.device_index == -1)
    known.device_index = known.device == STOKER_DEVICE_CUDA ? cuda_current_index() : 0;
  stoker_loader *made = calloc(1, sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  stoker_status status = start(made, dataset, &known, error);
  if (status == STOKER_OK)
    *loader = made;
  else
    stoker_loader_close(made);
  return status;
}

void stoker_loader_close(stoker_loader *loader) {
  if (!loader)
    return;
  prefetch_free(&loader->queue);
  workers_stop(loader->workers);
  gpu_feed_close(loader->decoding.feed);
  batch_pool_close(loader->pool);
  record_weights_free(&loader->weights);
  recipe_free(&loader->recipe);
  free(loader);
}

static stoker_status deliver(stoker_loader *loader, order_place place, bool in_turn,
                             int32_t wait_ms, stoker_batch **batch, stoker_error *error) {
  int64_t asked = clock_now();
  int64_t deadline = wait_ms < 0 ? -1 : asked + (int64_t)wait_ms * NANOSECONDS_PER_MS;
  stoker_status status = in_turn
                             ? prefetch_take(&loader->queue, place, deadline, batch, error)
                             : prefetch_take_aside(&loader->queue, place, deadline, batch, error);
  count_delivery(&loader->delivered, asked,
                 status == STOKER_OK ? order_rows(&loader->order, place.position) : 0);
  return status;
}

stoker_status stoker_loader_next(stoker_loader *loader, int32_t wait_ms, stoker_batch **batch,
                                 stoker_error *error) {
  *batch = NULL;
  if (!stoker_loader_remaining(loader)) {
    loader->place = (order_place){loader->place.epoch + 1, 0};
    loader->just_restored = false;
    return STOKER_END;
  }
  TRY(deliver(loader, loader->place, true, wait_ms, batch, error));
  loader->place = order_advance(&loader->order, loader->place, 1);
  loader->just_restored = false;
  return STOKER_OK;
}

stoker_status stoker_loader_batch(stoker_loader *loader, int64_t index, int32_t wait_ms,
                                  stoker_batch **batch, stoker_error *error) {
  *batch = NULL;
  if (index < 0 || index >= stoker_loader_length(loader))
    return REFUSE(error, "there is no batch %" PRId64 ": an epoch has %" PRId64, index,
                  stoker_loader_length(loader));
  order_place place = order_advance(&loader->order, (order_place){loader->place.epoch, 0}, index);
  return deliver(loader, place, false, wait_ms, batch, error);
}

int64_t stoker_loader_length(const stoker_loader *loader) {
  return order_batches(&loader->order, 0);
}

int64_t stoker_loader_epoch(const stoker_loader *loader) {
  return loader->place.epoch;
}

int64_t stoker_loader_remaining(const stoker_loader *loader) {
  return order_batches(&loader->order, loader->place.position);
}

stoker_status stoker_loader_set_epoch(stoker_loader *loader, int64_t epoch, stoker_error *error) {
  if (epoch < 0 || epoch > MAX_EPOCH)
    return REFUSE(error, "an epoch must be from 0 to %" PRId64 ", not %" PRId64, MAX_EPOCH, epoch);
  if (loader->just_restored && epoch == loader->place.epoch)
    return STOKER_OK;
  loader->place = (order_place){epoch, 0};
  loader->just_restored = false;
  return prefetch_from(&loader->queue, loader->place, error);
}

stoker_status stoker_loader_save(stoker_loader *loader, const char **state, stoker_error *error) {
  (void)error;
  state_write(loader->text, &loader->order, loader->fingerprint, loader->place);
  *state = loader->text;
  return STOKER_OK;
}

stoker_status stoker_loader_restore(stoker_loader *loader, const char *state, stoker_error *error) {
  uint64_t seed;
  TRY(state_read(state, &loader->order, loader->fingerprint, &seed, &loader->place, error));
  if (seed != loader->order.seed)
    prefetch_clear(&loader->queue);
  loader->order.seed = seed;
  loader->just_restored = true;
  return prefetch_from(&loader->queue, loader->place, error);
}

stoker_status stoker_loader_stats(stoker_loader *loader, const char **stats, stoker_error *error) {
  loader_report report = {.delivered = loader->delivered,
                          .work = workers_totals(loader->workers),
                          .threads = loader->threads,
                          .prefetch = loader->queue.capacity,
                          .queue_bytes = batch_pool_bytes(loader->pool),
                          .borrows_arrays = !loader->recipe.dataset->store,
                          .decodes_on_gpu = loader->decoding.feed != NULL,
                          .decode_reason = loader->decoding.reason.message};
  json_t *members = report_write(&report);
  size_t size = members ? json_dumpb(members, loader->text, sizeof loader->text, JSON_COMPACT) : 0;
  json_decref(members);
  if (size == 0 || size >= sizeof loader->text)
    return FAIL_MEMORY(error);
  loader->text[size] = '\0';
  *stats = loader->text;
  return STOKER_OK;
}
