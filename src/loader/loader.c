/* The public loader: its options, its place in the epochs, and its statistics. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "base/threads.h"
#include "loader/decoding.h"
#include "loader/ordering.h"
#include "loader/patience.h"
#include "loader/prefetch.h"
#include "loader/report.h"
#include "loader/skipping.h"
#include "loader/state.h"
#include "loader/workers.h"

enum { MAX_PREFETCH = 1024, SMALL_BATCH_BYTES = 1 << 20, SMALL_SPARES = 4 };
/* So much time in reads is more than a hiccup. */
enum { TELLING_NANOSECONDS = 100 * NANOSECONDS_PER_MS };
#define MAX_EPOCH_SIZE (INT64_C(1) << 48)

struct stoker_loader {
  recipe recipe;
  ordering ordering;
  read_policy policy;
  read_ahead *ahead; /* NULL until it is needed */
  shard_copies *copies;
  decoding decoding;
  batch_pool *pool;
  workers *workers;
  prefetch_queue queue;
  int threads;
  pid_t process;
  patience patience;
  warning_queue warnings;

  order_place place;  /* after what was delivered, not what was prefetched */
  bool just_restored; /* and nothing delivered since */

  delivery_totals delivered;
  skip_counts skipped;
  char text[4096]; /* the last JSON that was given out */
};

static const stoker_loader_options default_options = {.struct_size = sizeof default_options,
                                                      .batch_size = 1,
                                                      .world_size = 1,
                                                      .ignore_value = 255,
                                                      .gpu_scratch = GPU_USUAL_SCRATCH,
                                                      .read_ahead = USUAL_READ_AHEAD};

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
  if ((unsigned)options->shuffle > STOKER_SHUFFLE_BLOCKS ||
      (unsigned)options->pad > STOKER_PAD_RANKS || (unsigned)options->layout > STOKER_LAYOUT_NCHW ||
      (unsigned)options->device > STOKER_DEVICE_CUDA)
    return REFUSE(error, "shuffle, pad, layout or device is not one of its constants");
  if (!(options->timeout >= 0))
    return REFUSE(error, "timeout must be a number of seconds, or 0 for none, not %g",
                  options->timeout);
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
  /* A small batch is one run, so each thread needs its own, and one for while the trainer wakes.
   * With a few more, threads sleep less often, and waking one can cost as much as a batch. */
  size_t row_size = 0;
  for (size_t i = 0; i < recipe->output_count; i++)
    row_size += recipe->outputs[i].kind == OUTPUT_LIST ? dataset_record_size(recipe->dataset)
                                                       : recipe->outputs[i].row_size;
  if (row_size <= SMALL_BATCH_BYTES / (size_t)batch_size)
    batches = MAX(batches, 2 * threads + SMALL_SPARES);
  /* One more is on the GPU, and runs are longer. */
  if (on_gpu)
    batches += 1 + MIN(threads, GPU_THREADS) * GPU_RUN / MAX(batch_size, GPU_RUN);
  return (int)MIN(batches, MAX_PREFETCH);
}

static stoker_status start_reading_ahead(stoker_loader *loader, stoker_error *error) {
  TRY(read_ahead_create(loader->recipe.dataset, &loader->policy, &loader->ahead, error));
  prefetch_use(&loader->queue, loader->ahead);
  return STOKER_OK;
}

static void read_ahead_if_slow(stoker_loader *loader) {
  if (loader->policy.need != READ_AHEAD_IF_SLOW || loader->ahead)
    return;
  work_totals work = workers_totals(loader->workers);
  if (work.reading > TELLING_NANOSECONDS && waits_for_storage(&work) &&
      start_reading_ahead(loader, NULL) != STOKER_OK)
    loader->policy.need = READ_AHEAD_NEVER;
}

static void check_window(stoker_loader *loader) {
  const sample_order *order = &loader->ordering.order;
  int64_t held = loader->policy.longest_stretch; /* 0 if no records are read */
  if (order->in_blocks && held && held < MIN(order->blocks.window, order_samples(order, 0)))
    warnings_post(&loader->warnings,
                  "read_ahead is too small for the window that several ranks have with "
                  "shuffle=\"blocks\", so this rank's reads are short and may be slow. Raise it to "
                  "256M, its default.");
}

static stoker_status start(stoker_loader *loader, const stoker_dataset *dataset,
                           const stoker_loader_options *options, stoker_error *error) {
  TRY(recipe_init(&loader->recipe, dataset, options, error));
  TRY(ordering_init(&loader->ordering, dataset, options, error));
  loader->threads = options->threads ? options->threads : default_threads(options->world_size);
  TRY(decoding_choose(&loader->decoding, &loader->recipe, options, loader->threads, error));
  gpu_feed *feed = loader->decoding.feed;
  int prefetch = options->prefetch ? (int)options->prefetch
                                   : default_prefetch(&loader->recipe, loader->threads,
                                                      options->batch_size, feed);

  /* A batch size beyond the data set's must not reserve memory for rows that never come. */
  int32_t most_rows = order_rows(&loader->ordering.order, 0);
  for (size_t i = 0; i < loader->recipe.output_count; i++)
    loader->recipe.shapes[i].shape[0] = MAX(most_rows, 1);
  batch_pool_options memory = {.fields = loader->recipe.shapes,
                               .field_count = loader->recipe.output_count,
                               .depth = prefetch,
                               .device = options->device,
                               .device_index = options->device_index,
                               .pinned = options->pin_memory != 0,
                               .made_on_gpu =
                                   feed ? recipe_outputs_of(&loader->recipe, OUTPUT_IMAGE) : 0,
                               .listed = recipe_outputs_of(&loader->recipe, OUTPUT_LIST)};
  TRY(batch_pool_create(&memory, &loader->pool, error));
  loader->policy =
      read_policy_choose(&loader->recipe, &loader->ordering.order, options->read_ahead);
  if (loader->policy.need == READ_AHEAD_WHOLE)
    loader->copies = shard_copies_create(dataset); /* which can be done without */
  TRY(workers_start(&loader->recipe, loader->pool, feed, loader->copies, loader->threads,
                    &loader->workers, error));
  TRY(prefetch_init(&loader->queue, workers_jobs(loader->workers), &loader->ordering.order,
                    prefetch, error));
  if (loader->policy.need == READ_AHEAD_ALWAYS)
    TRY(start_reading_ahead(loader, error));
  loader->delivered.created = clock_now();
  TRY(prefetch_from(&loader->queue, loader->place, error));
  check_window(loader);
  ordering_check_classes(&loader->ordering, dataset, options->timeout, &loader->warnings);
  return STOKER_OK;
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
  made->process = getpid();
  made->patience.timeout = known.timeout;
  warnings_init(&made->warnings);
  stoker_status status = start(made, dataset, &known, error);
  if (status == STOKER_OK)
    *loader = made;
  else
    stoker_loader_close(made);
  return status;
}

/* A forked child has the loader's locks, but not the threads that may hold them. */
static stoker_status check_process(const stoker_loader *loader, stoker_error *error) {
  if (loader->process == getpid())
    return STOKER_OK;
  return REFUSE(error,
                "this loader was made before a fork, and its threads stayed with the parent. "
                "Make a new loader in this process");
}

/* All that could wait for a stuck read belongs here. */
static void stop_threads(void *context) {
  stoker_loader *loader = context;
  workers_stop(loader->workers);
  read_ahead_close(loader->ahead);
}

static void destroy(void *context) {
  stoker_loader *loader = context;
  gpu_feed_close(loader->decoding.feed);
  batch_pool_close(loader->pool);
  shard_copies_destroy(loader->copies);
  ordering_free(&loader->ordering);
  recipe_free(&loader->recipe);
  warnings_free(&loader->warnings);
  free(loader);
}

void stoker_loader_close(stoker_loader *loader) {
  if (!loader || check_process(loader, NULL) != STOKER_OK)
    return;
  prefetch_free(&loader->queue);
  if (loader->recipe.dataset->store) {
    patience_close(&loader->patience, stop_threads, destroy, loader);
  } else { /* the caller may free the arrays next, so no thread can be left behind */
    stop_threads(loader);
    destroy(loader);
  }
}

/* A worker may wait for a reader that is stuck in another shard than its own record's. */
static stoker_status time_out(stoker_loader *loader, stoker_error *error) {
  const stoker_dataset *dataset = loader->recipe.dataset;
  int64_t record = loader->ahead ? read_ahead_awaited(loader->ahead) : -1;
  if (record < 0)
    return patience_fail(&loader->patience, dataset, workers_awaited(loader->workers), error);
  return patience_fail(&loader->patience, dataset->whole ? dataset->whole : dataset, record, error);
}

static stoker_status deliver(stoker_loader *loader, order_place place, bool in_turn,
                             int32_t wait_ms, stoker_batch **batch, stoker_error *error) {
  int64_t asked = clock_now();
  int64_t deadline = patience_deadline(&loader->patience, asked, wait_ms);
  stoker_status status = in_turn
                             ? prefetch_take(&loader->queue, place, deadline, batch, error)
                             : prefetch_take_aside(&loader->queue, place, deadline, batch, error);
  if (patience_runs_out(&loader->patience, asked, deadline, status))
    status = time_out(loader, error);
  if (status == STOKER_OK)
    status = skipping_admit(&loader->skipped, &loader->ordering.order, place, *batch,
                            &loader->warnings, error);
  if (status != STOKER_OK) {
    stoker_batch_release(*batch);
    *batch = NULL;
  }
  count_delivery(&loader->delivered, asked,
                 status == STOKER_OK ? order_rows(&loader->ordering.order, place.position) : 0);
  return status;
}

stoker_status stoker_loader_next(stoker_loader *loader, int32_t wait_ms, stoker_batch **batch,
                                 stoker_error *error) {
  *batch = NULL;
  TRY(check_process(loader, error));
  if (!stoker_loader_remaining(loader)) {
    loader->place = (order_place){loader->place.epoch + 1, 0};
    loader->just_restored = false;
    return STOKER_END;
  }
  read_ahead_if_slow(loader);
  TRY(deliver(loader, loader->place, true, wait_ms, batch, error));
  loader->place = order_advance(&loader->ordering.order, loader->place, 1);
  loader->just_restored = false;
  return STOKER_OK;
}

stoker_status stoker_loader_batch(stoker_loader *loader, int64_t index, int32_t wait_ms,
                                  stoker_batch **batch, stoker_error *error) {
  *batch = NULL;
  TRY(check_process(loader, error));
  if (index < 0 || index >= stoker_loader_length(loader))
    return REFUSE(error, "there is no batch %" PRId64 ": an epoch has %" PRId64, index,
                  stoker_loader_length(loader));
  order_place place =
      order_advance(&loader->ordering.order, (order_place){loader->place.epoch, 0}, index);
  return deliver(loader, place, false, wait_ms, batch, error);
}

int64_t stoker_loader_length(const stoker_loader *loader) {
  return order_batches(&loader->ordering.order, 0);
}

int64_t stoker_loader_epoch(const stoker_loader *loader) {
  return loader->place.epoch;
}

int64_t stoker_loader_remaining(const stoker_loader *loader) {
  return order_batches(&loader->ordering.order, loader->place.position);
}

stoker_status stoker_loader_set_epoch(stoker_loader *loader, int64_t epoch, stoker_error *error) {
  TRY(check_process(loader, error));
  if (epoch < 0 || epoch > MAX_EPOCH)
    return REFUSE(error, "an epoch must be from 0 to %" PRId64 ", not %" PRId64, MAX_EPOCH, epoch);
  if (loader->just_restored && epoch == loader->place.epoch)
    return STOKER_OK;
  loader->place = (order_place){epoch, 0};
  loader->ordering.order.is_resumed = false;
  loader->just_restored = false;
  return prefetch_from(&loader->queue, loader->place, error);
}

stoker_status stoker_loader_save(stoker_loader *loader, const char **state, stoker_error *error) {
  TRY(check_process(loader, error));
  state_write(loader->text, &loader->ordering.order, loader->ordering.fingerprint, loader->place);
  *state = loader->text;
  return STOKER_OK;
}

stoker_status stoker_loader_restore(stoker_loader *loader, const char *state, stoker_error *error) {
  TRY(check_process(loader, error));
  sample_order *order = &loader->ordering.order;
  uint64_t seed = order->seed;
  TRY(state_read(state, order, loader->ordering.fingerprint, &loader->place, error));
  if (seed != order->seed || order->in_blocks)
    prefetch_clear(&loader->queue);
  loader->just_restored = true;
  return prefetch_from(&loader->queue, loader->place, error);
}

stoker_status stoker_loader_stats(stoker_loader *loader, const char **stats, stoker_error *error) {
  TRY(check_process(loader, error));
  loader_report report = {.delivered = loader->delivered,
                          .skipped = loader->skipped.total,
                          .work = workers_totals(loader->workers),
                          .threads = loader->threads,
                          .prefetch = loader->queue.capacity,
                          .queue_bytes = batch_pool_bytes(loader->pool),
                          .dataset = loader->recipe.dataset,
                          .order = &loader->ordering.order,
                          .decodes_on_gpu = loader->decoding.feed != NULL,
                          .decode_reason = loader->decoding.reason.message};
  if (loader->ahead)
    report.work.bytes_read += read_ahead_bytes(loader->ahead);
  json_t *members = report_write(&report);
  size_t size = members ? json_dumpb(members, loader->text, sizeof loader->text, JSON_COMPACT) : 0;
  json_decref(members);
  if (size == 0 || size >= sizeof loader->text)
    return FAIL_MEMORY(error);
  loader->text[size] = '\0';
  *stats = loader->text;
  return STOKER_OK;
}

const char *stoker_loader_warning(stoker_loader *loader) {
  return check_process(loader, NULL) == STOKER_OK ? warnings_take(&loader->warnings) : NULL;
}
