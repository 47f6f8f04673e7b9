/* Device and pinned memory, and copies between them. */
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum { ALIGNMENT = 256, FRESH_BYTE = 0xCD };

/* Device addresses are beyond any that the host maps, and are never given out twice. */
#define FIRST_DEVICE_ADDRESS ((uintptr_t)1 << 54)

typedef enum { DEVICE, PINNED, KINDS } memory_kind;

typedef struct block {
  struct block *next;
  CUcontext context;
  memory_kind kind;
  uintptr_t address;
  uint8_t *bytes;
  size_t size;
} block;

static block *blocks;
static uintptr_t next_device_address = FIRST_DEVICE_ADDRESS;
static size_t used[KINDS];
static size_t limits[KINDS] = {SIZE_MAX, SIZE_MAX};

static block *find_block(uintptr_t address) {
  for (block *at = blocks; at; at = at->next)
    if (address - at->address < at->size)
      return at;
  return NULL;
}

void *find_bytes(uintptr_t address, size_t size) {
  block *found = find_block(address);
  if (found && size <= found->size - (address - found->address))
    return found->bytes + (address - found->address);
  violate(CUDA_ERROR_INVALID_VALUE, "memory is used out of bounds, or after it was freed");
  return NULL;
}

byte_span find_allocation(uintptr_t address, size_t size) {
  const block *found = find_block(address);
  bool usable = found && found->kind == DEVICE && find_bytes(address, size);
  return usable ? (byte_span){found->bytes, found->size} : (byte_span){0};
}

static CUresult add_block(memory_kind kind, size_t size, uintptr_t *address) {
  if (size == 0)
    return violate(CUDA_ERROR_INVALID_VALUE, "an allocation is empty");
  void *bytes;
  if (used[kind] + size > limits[kind] || posix_memalign(&bytes, ALIGNMENT, size) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;
  memset(bytes, FRESH_BYTE, size);
  *address = kind == DEVICE ? next_device_address : (uintptr_t)bytes;
  next_device_address += round_up(size, ALIGNMENT) + ALIGNMENT;
  block *added = allocate(sizeof *added);
  *added = (block){blocks, current_context(), kind, *address, bytes, size};
  blocks = added;
  used[kind] += size;
  added->context->objects++;
  return CUDA_SUCCESS;
}

static void remove_block(block **link) {
  block *old = *link;
  *link = old->next;
  used[old->kind] -= old->size;
  old->context->objects--;
  free(old->bytes);
  free(old);
}

static CUresult free_block(memory_kind kind, uintptr_t address) {
  finish_all_work(); /* as the real driver does, which is why a free must be rare */
  for (block **link = &blocks; *link; link = &(*link)->next)
    if ((*link)->address == address && (*link)->kind == kind) {
      remove_block(link);
      return undone();
    }
  return violate(CUDA_ERROR_INVALID_VALUE, "the memory is freed, or not of this kind");
}

void reset_memory(void) {
  while (blocks)
    remove_block(&blocks);
  limits[DEVICE] = limits[PINNED] = SIZE_MAX;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  uintptr_t added = 0;
  CUresult result = add_block(DEVICE, size, &added);
  *address = added;
  return result;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE | UNDOES);
  return free_block(DEVICE, address);
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  if (flags != CU_MEMHOSTALLOC_PORTABLE)
    return violate(CUDA_ERROR_INVALID_VALUE, "other contexts would not see it as pinned");
  uintptr_t added = 0;
  CUresult result = add_block(PINNED, size, &added);
  *memory = (void *)added;
  return result;
}

CUresult cuMemFreeHost(void *memory) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE | UNDOES);
  return free_block(PINNED, (uintptr_t)memory);
}

/* ---- Copies ---- */

typedef struct {
  uintptr_t to, from;
  size_t size;
  bool to_host, from_saved;
} copy; /* followed by the saved bytes, if any */

static void run_copy(void *argument) {
  const copy *job = argument;
  void *to = job->to_host ? (void *)job->to : find_bytes(job->to, job->size);
  const void *from = job->from_saved ? job + 1 : find_bytes(job->from, job->size);
  if (to && from && !skips_work())
    memcpy(to, from, job->size);
}

static CUresult queue_copy(CUstream handle, copy wanted) {
  CUstream stream = find_stream(handle);
  if (!stream)
    return CUDA_ERROR_INVALID_HANDLE;
  /* The driver has read pageable memory by the time that it returns. */
  wanted.from_saved = wanted.from < FIRST_DEVICE_ADDRESS && !find_block(wanted.from);
  copy *job = allocate(sizeof *job + (wanted.from_saved ? wanted.size : 0));
  *job = wanted;
  if (job->from_saved)
    memcpy(job + 1, (const void *)job->from, job->size);
  return queue_work(stream, run_copy, job);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  BEGIN_CALL(NEEDS_CONTEXT);
  const block *target = find_block(to);
  if (!target || target->kind != DEVICE || target->context != current_context())
    return violate(CUDA_ERROR_INVALID_VALUE, "the target is not device memory of this context");
  return queue_copy(stream, (copy){.to = to, .from = (uintptr_t)from, .size = size});
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  BEGIN_CALL(NEEDS_CONTEXT);
  if (!find_allocation(from, size).data)
    return violate(CUDA_ERROR_INVALID_VALUE, "the source is not device memory");
  bool pageable = !find_block((uintptr_t)to);
  CUresult result = queue_copy(
      stream, (copy){.to = (uintptr_t)to, .from = from, .size = size, .to_host = pageable});
  /* The driver has written pageable memory by the time that it returns. */
  if (result == CUDA_SUCCESS && pageable)
    finish_stream(find_stream(stream));
  return result;
}

/* ---- Controls ---- */

void stand_in_queue_read(intptr_t stream, void *to, const void *from, size_t size) {
  LOCK_MODEL();
  queue_copy((CUstream)stream,
             (copy){.to = (uintptr_t)to, .from = (uintptr_t)from, .size = size, .to_host = true});
}

void stand_in_limit_memory(size_t device_bytes, size_t pinned_bytes) {
  LOCK_MODEL();
  limits[DEVICE] = device_bytes;
  limits[PINNED] = pinned_bytes;
}

size_t stand_in_device_bytes(void) {
  LOCK_MODEL();
  return used[DEVICE];
}

size_t stand_in_pinned_bytes(void) {
  LOCK_MODEL();
  return used[PINNED];
}
