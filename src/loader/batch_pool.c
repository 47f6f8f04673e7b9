#include "loader/batch_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "loader/tensor.h"
#include "loader/value_list.h"

enum {
  /* Tensors beyond the depth that are not worth freeing: a loop holds one batch while it asks for
   * the next, and may look one ahead. */
  SLACK = 2,
  /* With this many spares that the GPU is still using, a taker waits for one, so that memory stays
   * bounded behind a trainer whose host runs ahead. With fewer it makes another. */
  BUSY_LIMIT = 2,
};

/* The tensors of one field, in one kind of memory. */
typedef struct {
  batch_pool *pool;
  stoker_tensor like;
  counted_tensor *spares; /* newest first. Anyone may add one, but only a taker removes them */
  size_t spare_count;
  size_t count; /* spare or held */
} shelf;

typedef struct {
  shelf delivered, staging; /* staging is for a GPU only */
} field_shelves;

struct batch_pool {
  pthread_mutex_t lock;   /* over the shelves and `closed`. Never held in a call to the driver */
  pthread_mutex_t taking; /* one taker at a time. Releases never wait for it */
  atomic_size_t holders;  /* its tensors, and its owner until it closes */
  bool closed;
  bool uploads;
  uint32_t made_on_gpu, listed; /* a bit for each field */
  pid_t process;
  cuda_device gpu; /* all zeros for plain host memory */
  size_t depth, batch_bytes, field_count;
  field_shelves fields[];
};

typedef struct {
  void *written_to;
  const stoker_tensor *delivered;
  const stoker_tensor *lengths; /* of a listed field */
  counted_tensor *staging;      /* until it is uploaded */
  value_list *list;             /* until it is joined */
} batch_field;

/* The suspects come after the fields. */
struct stoker_batch {
  batch_damage damage;
  size_t field_count;
  batch_field fields[];
};

static bool uses_cuda(const batch_pool *pool) {
  return pool->gpu.context != NULL;
}

static void release_pool(batch_pool *pool) {
  if (atomic_fetch_sub(&pool->holders, 1) != 1)
    return;
  cuda_device_close(&pool->gpu);
  pthread_mutex_destroy(&pool->lock);
  pthread_mutex_destroy(&pool->taking);
  free(pool);
}

/* ---- Shelves ---- */

/* Call with the lock. Some spares always stay, so that no steady number of kept batches makes each
 * release a free and each take an allocation. */
static bool is_overfull(const shelf *home, size_t spare_count) {
  size_t slack = uses_cuda(home->pool) ? SLACK + BUSY_LIMIT : SLACK;
  return home->count > home->pool->depth + slack && spare_count > slack;
}

static void give_back(counted_tensor *tensor) {
  shelf *home = tensor->owner;
  batch_pool *pool = home->pool;
  if (tensor->cuda && tensor->finished)
    cuda_buffer_fence(tensor->cuda);
  pthread_mutex_lock(&pool->lock);
  /* Freeing the driver's memory waits for the GPU, so that is left to a taker while there is one.
   */
  bool keep = !pool->closed && (tensor->cuda || !is_overfull(home, home->spare_count + 1));
  if (keep) {
    tensor->next = home->spares;
    home->spares = tensor;
    home->spare_count++;
  } else {
    home->count--;
  }
  pthread_mutex_unlock(&pool->lock);
  if (!keep) {
    tensor_destroy(tensor);
    release_pool(pool);
  }
}

static counted_tensor *newest_spare(shelf *home) {
  pthread_mutex_lock(&home->pool->lock);
  counted_tensor *spare = home->spares;
  pthread_mutex_unlock(&home->pool->lock);
  return spare;
}

static bool has_surplus(shelf *home) {
  pthread_mutex_lock(&home->pool->lock);
  bool surplus = is_overfull(home, home->spare_count);
  pthread_mutex_unlock(&home->pool->lock);
  return surplus;
}

static counted_tensor *remove_spare(shelf *home, counted_tensor *spare) {
  pthread_mutex_lock(&home->pool->lock);
  counted_tensor **link = &home->spares;
  while (*link != spare)
    link = &(*link)->next;
  *link = spare->next;
  home->spare_count--;
  pthread_mutex_unlock(&home->pool->lock);
  return spare;
}

/* Only while the pool's owner holds it. */
static void destroy_spare(shelf *home, counted_tensor *spare) {
  tensor_destroy(remove_spare(home, spare));
  pthread_mutex_lock(&home->pool->lock);
  home->count--;
  pthread_mutex_unlock(&home->pool->lock);
  atomic_fetch_sub(&home->pool->holders, 1);
}

static void destroy_spares(shelf *home) {
  for (counted_tensor *spare = newest_spare(home), *next; spare; spare = next) {
    next = spare->next;
    destroy_spare(home, spare);
  }
}

/* Gives a spare that nothing uses any more, or NULL. It waits for one if `busy_limit` are busy. On
 * the way it frees those that are too many, or can't be reused. */
static counted_tensor *find_spare(shelf *home, size_t busy_limit) {
  counted_tensor *found = NULL;
  counted_tensor *oldest_busy = NULL;
  size_t busy_count = 0;
  for (counted_tensor *spare = newest_spare(home), *next; spare; spare = next) {
    next = spare->next;
    if (found && !has_surplus(home))
      break;
    cuda_buffer_state state = spare->cuda ? cuda_buffer_poll(spare->cuda) : CUDA_BUFFER_IDLE;
    if (state == CUDA_BUFFER_BUSY) {
      oldest_busy = spare;
      busy_count++;
    } else if (state == CUDA_BUFFER_IDLE && !found) {
      found = remove_spare(home, spare);
    } else {
      destroy_spare(home, spare);
    }
  }
  if (found || !oldest_busy || busy_count < busy_limit)
    return found;
  if (cuda_buffer_wait(oldest_busy->cuda) == CUDA_BUFFER_IDLE)
    return remove_spare(home, oldest_busy);
  destroy_spare(home, oldest_busy);
  return NULL;
}

static stoker_status add_tensor(shelf *home, counted_tensor **tensor, stoker_error *error) {
  batch_pool *pool = home->pool;
  TRY(tensor_allocate(&home->like, uses_cuda(pool) ? &pool->gpu : NULL, tensor, error));
  (*tensor)->give_back = give_back;
  (*tensor)->owner = home;
  atomic_fetch_add(&pool->holders, 1);
  pthread_mutex_lock(&pool->lock);
  home->count++;
  pthread_mutex_unlock(&pool->lock);
  return STOKER_OK;
}

static stoker_status take_tensor(shelf *home, int64_t rows, counted_tensor **tensor,
                                 stoker_error *error) {
  if (rows < 1 || rows > home->like.shape[0])
    return REFUSE(error, "a batch of %jd rows doesn't fit a batch size of %jd", (intmax_t)rows,
                  (intmax_t)home->like.shape[0]);
  counted_tensor *taken = find_spare(home, BUSY_LIMIT);
  stoker_status status = taken ? STOKER_OK : add_tensor(home, &taken, error);
  if (status == STOKER_ERROR_MEMORY)
    taken = find_spare(home, 1); /* on a full GPU, even one is worth waiting for */
  if (!taken)
    return status;
  atomic_store(&taken->holders, 1);
  taken->finished = false;
  taken->view.shape[0] = rows;
  *tensor = taken;
  return STOKER_OK;
}

/* ---- The pool ---- */

static stoker_status describe_fields(batch_pool *pool, const batch_pool_options *options,
                                     stoker_error *error) {
  for (size_t i = 0; i < options->field_count; i++) {
    size_t size = 0;
    size_t all_batches;
    if (!(options->listed >> i & 1))
      TRY(tensor_size(&options->fields[i], &size, error));
    if (__builtin_add_overflow(pool->batch_bytes, size, &pool->batch_bytes) ||
        __builtin_mul_overflow(pool->batch_bytes, pool->depth, &all_batches))
      return REFUSE(error, "the queue of batches is too large. Lower the batch size or prefetch");
    field_shelves *field = &pool->fields[i];
    field->delivered = field->staging = (shelf){.pool = pool, .like = options->fields[i]};
    field->delivered.like.device = options->device;
    field->staging.like.device = STOKER_DEVICE_CPU;
  }
  return STOKER_OK;
}

static stoker_status open_gpu(batch_pool *pool, const batch_pool_options *options,
                              stoker_error *error) {
  int32_t index = options->device_index;
  /* Pinning needs a context. One on GPU 0 would cost that GPU memory for every rank of a job. */
  if (!pool->uploads && index == 0)
    index = cuda_current_index();
  return cuda_device_open(&pool->gpu, index, error);
}

stoker_status batch_pool_create(const batch_pool_options *options, batch_pool **pool,
                                stoker_error *error) {
  batch_pool *made = malloc(sizeof *made + options->field_count * sizeof *made->fields);
  if (!made)
    return FAIL_MEMORY(error);
  *made = (batch_pool){
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .taking = PTHREAD_MUTEX_INITIALIZER,
      .holders = 1,
      .uploads = options->device == STOKER_DEVICE_CUDA,
      .made_on_gpu = options->made_on_gpu,
      .listed = options->listed,
      .process = getpid(),
      .depth = options->depth,
      .field_count = options->field_count,
  };
  stoker_status status = describe_fields(made, options, error);
  if (status == STOKER_OK && (made->uploads || options->pinned))
    status = open_gpu(made, options, error);
  if (status == STOKER_OK)
    *pool = made;
  else
    release_pool(made);
  return status;
}

void batch_pool_close(batch_pool *pool) {
  if (!pool || pool->process != getpid())
    return;
  pthread_mutex_lock(&pool->lock);
  pool->closed = true;
  pthread_mutex_unlock(&pool->lock);
  for (size_t i = 0; i < pool->field_count; i++) {
    destroy_spares(&pool->fields[i].delivered);
    destroy_spares(&pool->fields[i].staging);
  }
  release_pool(pool);
}

void batch_pool_enter_thread(batch_pool *pool) {
  if (uses_cuda(pool))
    cuda_relax_thread();
}

size_t batch_pool_bytes(const batch_pool *pool) {
  return pool->batch_bytes * pool->depth;
}

/* ---- Batches ---- */

static stoker_status take_field(batch_pool *pool, size_t number, int64_t rows, batch_field *field,
                                stoker_error *error) {
  field_shelves *shelves = &pool->fields[number];
  if (pool->listed >> number & 1) {
    TRY(value_list_create(&shelves->delivered.like, MAX(rows, 0), &field->list, error));
    field->written_to = field->list->rows;
    return STOKER_OK;
  }
  counted_tensor *delivered = NULL;
  TRY(take_tensor(&shelves->delivered, rows, &delivered, error));
  field->delivered = &delivered->view;
  if (pool->uploads && !(pool->made_on_gpu >> number & 1))
    TRY(take_tensor(&shelves->staging, rows, &field->staging, error));
  field->written_to = (field->staging ? field->staging : delivered)->view.data;
  return STOKER_OK;
}

stoker_status batch_pool_take(batch_pool *pool, int64_t rows, stoker_batch **batch,
                              stoker_error *error) {
  if (pool->process != getpid())
    return uses_cuda(pool)
               ? cuda_fail_forked(error)
               : REFUSE(error, "the loader was made before a fork. Make it in this process");
  stoker_batch *made = calloc(1, sizeof *made + pool->field_count * sizeof *made->fields +
                                     MAX(rows, 0) * sizeof(atomic_bool));
  if (!made)
    return FAIL_MEMORY(error);
  made->field_count = pool->field_count;
  made->damage.suspects = (atomic_bool *)&made->fields[made->field_count];
  pthread_mutex_lock(&pool->taking);
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < pool->field_count && status == STOKER_OK; i++)
    status = take_field(pool, i, rows, &made->fields[i], error);
  pthread_mutex_unlock(&pool->taking);
  if (status == STOKER_OK)
    *batch = made;
  else
    stoker_batch_release(made);
  return status;
}

uint8_t *batch_data(stoker_batch *batch, size_t field) {
  return batch->fields[field].written_to;
}

stoker_status batch_join_lists(stoker_batch *batch, stoker_error *error) {
  for (batch_field *field = batch->fields; field < batch->fields + batch->field_count; field++) {
    if (field->list)
      TRY(value_list_join(field->list, &field->delivered, &field->lengths, error));
    value_list_destroy(field->list);
    field->list = NULL;
  }
  return STOKER_OK;
}

batch_damage *batch_damage_of(stoker_batch *batch) {
  return &batch->damage;
}

static void release_tensor(counted_tensor *tensor) {
  if (tensor)
    stoker_tensor_release(&tensor->view);
}

stoker_status batch_finish(stoker_batch *batch, stoker_error *error) {
  for (size_t i = 0; i < batch->field_count; i++) {
    counted_tensor *delivered = counted(batch->fields[i].delivered);
    counted_tensor *staging = batch->fields[i].staging;
    if (staging) {
      size_t size;
      TRY(tensor_size(&staging->view, &size, error));
      TRY(cuda_buffer_upload(delivered->cuda, staging->cuda, size, error));
      /* It stays busy until the copy is done. */
      release_tensor(staging);
      batch->fields[i].staging = NULL;
    }
    delivered->finished = true;
  }
  return STOKER_OK;
}

const stoker_tensor *stoker_batch_field(const stoker_batch *batch, size_t field) {
  return batch && field < batch->field_count ? batch->fields[field].delivered : NULL;
}

const stoker_tensor *stoker_batch_lengths(const stoker_batch *batch, size_t field) {
  return batch && field < batch->field_count ? batch->fields[field].lengths : NULL;
}

void stoker_batch_release(stoker_batch *batch) {
  if (!batch)
    return;
  for (size_t i = 0; i < batch->field_count; i++) {
    stoker_tensor_release(batch->fields[i].delivered);
    stoker_tensor_release(batch->fields[i].lengths);
    release_tensor(batch->fields[i].staging);
    value_list_destroy(batch->fields[i].list);
  }
  buffer_free(&batch->damage.causes);
  free(batch);
}
