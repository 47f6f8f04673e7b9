/* Streams that put off their work, and events, which are places in streams. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model.h"

/* The moment when a stream has done `steps` steps. Without a stream, it has always passed. */
typedef struct {
  CUstream stream;
  long steps;
} place;

typedef struct step {
  struct step *next;
  place after;
  void (*run)(void *);
  void *argument;
} step;

struct CUstream_st {
  CUstream next;
  CUcontext context;
  intptr_t default_kind; /* LEGACY_STREAM, PER_THREAD_STREAM or 0 */
  long thread;
  bool blocking, capturing;
  bool destroyed; /* but kept, since its work goes on */
  step *first, *last;
  long queued, done;
};

struct CUevent_st {
  CUevent next;
  CUcontext context;
  place recorded;
};

static CUstream streams;
static CUevent events;
static pthread_mutex_t stall = PTHREAD_MUTEX_INITIALIZER;

/* ---- Work ---- */

static bool has_passed(place at) {
  return !at.stream || at.stream->done >= at.steps;
}

static place end_of(CUstream stream) {
  return (place){stream, stream->queued};
}

static step *pop_step(CUstream stream) {
  step *first = stream->first;
  stream->first = first->next;
  return first;
}

static void free_step(step *old) {
  free(old->argument);
  free(old);
}

static void run_until(place goal) {
  while (!has_passed(goal)) {
    CUstream stream = goal.stream;
    while (!has_passed(stream->first->after))
      stream = stream->first->after.stream;
    step *now = pop_step(stream);
    if (now->run)
      now->run(now->argument);
    free_step(now);
    stream->done++;
  }
}

static void append(CUstream stream, step content) {
  step *added = allocate(sizeof *added);
  *added = content;
  *(stream->first ? &stream->last->next : &stream->first) = added;
  stream->last = added;
  stream->queued++;
}

/* The legacy stream and the blocking streams of a context each wait for the other's earlier work.
 */
static bool synchronise_implicitly(CUstream a, CUstream b) {
  return a->context == b->context && ((a->default_kind == LEGACY_STREAM && b->blocking) ||
                                      (b->default_kind == LEGACY_STREAM && a->blocking));
}

static bool joins_a_capture(CUstream stream) {
  for (CUstream other = streams; other; other = other->next)
    if (other->capturing && other->blocking && synchronise_implicitly(stream, other))
      return true;
  return false;
}

static CUresult queue_step(CUstream stream, step content) {
  if (stream->capturing || joins_a_capture(stream)) {
    free(content.argument);
    return violate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this interferes with a capture");
  }
  for (CUstream other = streams; other; other = other->next)
    if (synchronise_implicitly(stream, other) && !has_passed(end_of(other)))
      append(stream, (step){.after = end_of(other)});
  append(stream, content);
  return CUDA_SUCCESS;
}

CUresult queue_work(CUstream stream, void (*run)(void *), void *argument) {
  return queue_step(stream, (step){.run = run, .argument = argument});
}

void finish_stream(CUstream stream) {
  run_until(end_of(stream));
}

void finish_all_work(void) {
  for (CUstream stream = streams; stream; stream = stream->next)
    finish_stream(stream);
}

void reset_streams(void) {
  while (streams) {
    CUstream old = streams;
    streams = old->next;
    while (old->first)
      free_step(pop_step(old));
    free(old);
  }
  while (events) {
    CUevent old = events;
    events = old->next;
    free(old);
  }
}

/* ---- Streams ---- */

static CUstream add_stream(CUcontext context, bool blocking) {
  CUstream added = allocate(sizeof *added);
  *added = (struct CUstream_st){.next = streams, .context = context, .blocking = blocking};
  return streams = added;
}

static CUstream default_stream(intptr_t kind) {
  CUcontext context = current_context() ? current_context() : device_context(0);
  long thread = kind == PER_THREAD_STREAM ? syscall(SYS_gettid) : 0;
  for (CUstream stream = streams; stream; stream = stream->next)
    if (stream->default_kind == kind && stream->context == context && stream->thread == thread)
      return stream;
  CUstream added = add_stream(context, kind == PER_THREAD_STREAM);
  added->default_kind = kind;
  added->thread = thread;
  return added;
}

CUstream find_stream(CUstream handle) {
  if ((uintptr_t)handle <= PER_THREAD_STREAM)
    return default_stream(handle ? (intptr_t)handle : LEGACY_STREAM);
  for (CUstream stream = streams; stream; stream = stream->next)
    if (stream == handle && !stream->destroyed)
      return stream;
  violate(CUDA_ERROR_INVALID_HANDLE, "the stream is destroyed, or never was one");
  return NULL;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  BEGIN_CALL(NEEDS_CONTEXT);
  if (flags != CU_STREAM_NON_BLOCKING)
    return violate(CUDA_ERROR_INVALID_VALUE, "the stream would hold up the default stream");
  *stream = add_stream(current_context(), false);
  current_context()->objects++;
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  BEGIN_CALL(NEEDS_CONTEXT | UNDOES);
  CUstream stream = find_stream(handle);
  if (!stream)
    return CUDA_ERROR_INVALID_HANDLE;
  stream->destroyed = true;
  stream->context->objects--;
  return undone();
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context) {
  BEGIN_CALL(NEEDS_CONTEXT);
  CUstream stream = find_stream(handle);
  if (!stream)
    return CUDA_ERROR_INVALID_HANDLE;
  *context = stream->context;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  CUstream stream = find_stream(handle);
  if (!stream)
    return CUDA_ERROR_INVALID_HANDLE;
  finish_stream(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
  BEGIN_CALL(NEEDS_CONTEXT);
  CUstream stream = find_stream(handle);
  if (!stream)
    return CUDA_ERROR_INVALID_HANDLE;
  if (joins_a_capture(stream))
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  *status = stream->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

/* ---- Events ---- */

/* The link that leads to an event. NULL, after a violation, if there is none. */
static CUevent *find_event(CUevent event) {
  for (CUevent *link = &events; *link; link = &(*link)->next)
    if (*link == event)
      return link;
  violate(CUDA_ERROR_INVALID_HANDLE, "the event is destroyed, or never was one");
  return NULL;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  if (!(flags & CU_EVENT_BLOCKING_SYNC))
    return violate(CUDA_ERROR_INVALID_VALUE, "waiting for this event would spin");
  *event = allocate(sizeof **event);
  **event = (struct CUevent_st){.next = events, .context = current_context()};
  events = *event;
  current_context()->objects++;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
  BEGIN_CALL(NEEDS_CONTEXT | UNDOES);
  CUevent *link = find_event(event);
  if (!link)
    return CUDA_ERROR_INVALID_HANDLE;
  *link = event->next;
  event->context->objects--;
  free(event);
  return undone();
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  BEGIN_CALL(NEEDS_CONTEXT);
  CUstream stream = find_stream(handle);
  if (!stream || !find_event(event))
    return CUDA_ERROR_INVALID_HANDLE;
  if (event->context != stream->context)
    return violate(CUDA_ERROR_INVALID_HANDLE, "the event and the stream differ in context");
  CUresult result = queue_step(stream, (step){0});
  event->recorded = end_of(stream);
  return result;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  BEGIN_CALL(NEEDS_CONTEXT);
  CUstream stream = find_stream(handle);
  if (!stream || !find_event(event))
    return CUDA_ERROR_INVALID_HANDLE;
  if (flags != 0)
    return violate(CUDA_ERROR_INVALID_VALUE, "flags are for captures");
  return queue_step(stream, (step){.after = event->recorded});
}

CUresult cuEventQuery(CUevent event) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  if (!find_event(event))
    return CUDA_ERROR_INVALID_HANDLE;
  return has_passed(event->recorded) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
  pthread_mutex_lock(&stall);
  pthread_mutex_unlock(&stall);
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  if (!find_event(event))
    return CUDA_ERROR_INVALID_HANDLE;
  run_until(event->recorded);
  return CUDA_SUCCESS;
}

/* ---- Controls ---- */

intptr_t stand_in_stream_create(int device, int blocking) {
  LOCK_MODEL();
  return (intptr_t)add_stream(device_context(device), blocking);
}

void stand_in_stream_destroy(intptr_t stream) {
  LOCK_MODEL();
  CUstream found = find_stream((CUstream)stream);
  if (found)
    found->destroyed = true;
}

void stand_in_synchronize(intptr_t stream) {
  LOCK_MODEL();
  CUstream found = find_stream((CUstream)stream);
  if (found)
    finish_stream(found);
}

void stand_in_stall(int stalled) {
  if (stalled)
    pthread_mutex_lock(&stall);
  else
    pthread_mutex_unlock(&stall);
}

void stand_in_set_capturing(intptr_t stream, int capturing) {
  LOCK_MODEL();
  CUstream found = find_stream((CUstream)stream);
  if (found)
    found->capturing = capturing;
}
