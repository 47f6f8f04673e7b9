#include "io/io.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/threads.h"
#include "io/url.h"

enum { MOST_DESCRIPTORS = 16384, GRACE_MS = 2000 };

static _Thread_local const atomic_bool *give_up_flag;
static _Thread_local stoker_error explanation, before_grace;
static _Thread_local int64_t grace_end;
static _Thread_local struct {
  bool (*must_stop)(void *context);
  void *context;
  bool is_running, has_stopped;
} waiting;

void io_give_up_when(const atomic_bool *flag) {
  give_up_flag = flag;
}

void io_while_waiting(bool (*must_stop)(void *context), void *context) {
  waiting.must_stop = must_stop;
  waiting.context = context;
  waiting.has_stopped = false;
}

bool io_is_given_up(void) {
  if (grace_end)
    return clock_now() > grace_end;
  return waiting.has_stopped || (give_up_flag && atomic_load(give_up_flag));
}

bool io_check_in(void) {
  if (waiting.must_stop && !waiting.is_running && !waiting.has_stopped) {
    waiting.is_running = true;
    waiting.has_stopped = waiting.must_stop(waiting.context);
    waiting.is_running = false;
  }
  return io_is_given_up();
}

void io_begin_grace(void) {
  grace_end = clock_now() + (int64_t)GRACE_MS * NANOSECONDS_PER_MS;
  before_grace = explanation;
}

void io_end_grace(void) {
  explanation = before_grace;
  grace_end = 0;
}

bool io_pause(int64_t milliseconds) {
  for (; milliseconds > 0 && !io_check_in(); milliseconds -= GIVE_UP_MS) {
    struct timespec left = {.tv_nsec = MIN(milliseconds, GIVE_UP_MS) * NANOSECONDS_PER_MS};
    TEMP_FAILURE_RETRY(nanosleep(&left, &left));
  }
  return !io_is_given_up();
}

size_t io_descriptor_limit(void) {
  struct rlimit limit;
  return getrlimit(RLIMIT_NOFILE, &limit) ? MOST_DESCRIPTORS
                                          : MIN(limit.rlim_cur, MOST_DESCRIPTORS);
}

int io_explain(const char *format, ...) {
  stoker_error text; /* an argument may be the last explanation */
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text.message, sizeof text.message, format, arguments);
  va_end(arguments);
  explanation = text;
  return IO_EXPLAINED;
}

const char *io_explanation(void) {
  return explanation.message;
}

bool path_is_url(const char *path) {
  return url_split(path).scheme.size > 0;
}

char *path_join(const char *directory, const char *name) {
  size_t length = strlen(directory);
  const char *slash = length && directory[length - 1] != '/' ? "/" : "";
  char *path;
  return asprintf(&path, "%s%s%s", directory, slash, name) < 0 ? NULL : path;
}

char *path_absolute(const char *path) {
  char *here = path[0] == '/' || path_is_url(path) ? NULL : getcwd(NULL, 0);
  char *absolute = here ? path_join(here, path) : strdup(path);
  free(here);
  return absolute;
}

stoker_status path_refuse_url(const char *path, stoker_error *error) {
  if (!path_is_url(path))
    return STOKER_OK;
  char *name = url_public_name(path);
  error_write(error, ": this must be a local path, and not a URL: copy or mount the files.");
  error_prepend(error, "%s", name ? name : "a URL");
  free(name);
  return STOKER_ERROR_IO;
}

int io_read_file(const io_table *io, const char *path, size_t limit, byte_buffer *content) {
  content->size = 0;
  io_file file;
  uint64_t size;
  int failure = io->open(io, path, &file, &size);
  if (failure)
    return failure;
  if (size > limit)
    failure = EFBIG;
  else if (buffer_reserve(content, size, NULL) != STOKER_OK)
    failure = ENOMEM;
  else
    failure = io->read(io, file, 0, content->data, size, &content->size);
  io->close(io, file);
  return failure;
}

int io_open_scratch(const char *directory, io_file *file) {
  const char *usual = getenv("TMPDIR");
  if (!directory)
    directory = usual && *usual ? usual : P_tmpdir;
  if ((file->descriptor = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)) >= 0)
    return 0;
  char *path = path_join(directory, ".stoker-temporary-XXXXXX");
  if (!path)
    return ENOMEM;
  int failure = (file->descriptor = mkostemp(path, O_CLOEXEC)) < 0 ? errno : 0;
  if (!failure)
    unlink(path);
  free(path);
  return failure;
}

int io_make_directories(const io_table *io, const char *path, bool *made) {
  int failure = io->make_directory(io, path);
  if (failure == ENOENT && *path) {
    char *parent = strdup(path);
    if (!parent)
      return ENOMEM;
    int cause = 0;
    for (char *slash = parent; (slash = strchr(slash + 1, '/')) && slash[strspn(slash, "/")];) {
      *slash = '\0';
      int result = io->make_directory(io, parent);
      cause = cause || result == EEXIST ? cause : result;
      *slash = '/';
    }
    free(parent);
    failure = io->make_directory(io, path);
    failure = failure == ENOENT && cause ? cause : failure;
  }
  *made = !failure;
  return failure == EEXIST ? 0 : failure;
}

static const char *way_out(int failure) {
  switch (failure) {
  case ENOSPC:
  case EDQUOT:
    return " Free some room, or choose another disk.";
  case EMFILE:
    return " Raise the limit with `ulimit -n`.";
  case EACCES:
    return " Check its permissions.";
  default:
    return "";
  }
}

void io_describe(stoker_error *error, int failure, const char *action, const char *path) {
  /* A remote table explains a missing file too, though its callers must see ENOENT. */
  if (failure == IO_EXPLAINED || (failure == ENOENT && path_is_url(path)))
    error_write(error, ": %s", io_explanation());
  else
    error_write(error, ": %s.%s", strerror(failure), way_out(failure));
  error_prepend(error, "can't %s %s", action, path);
}
