#include "io/remote/lease.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/threads.h"
#include "io/io.h"

enum {
  BEATS_IN_TERM = 5,
  LOOK_EVERY_MS = 200,
  LONGEST_TERM_MS = 86400000,
  MOST_RACES = 8,
  MS_PER_SECOND = 1000,
  OWNER_DIGITS = 32,
  TEXT_SIZE = 96,
  DECIMAL = 10
};

struct lease {
  site *site;
  char *path;
  char owner[OWNER_DIGITS + 1];
  int64_t term;            /* in milliseconds, as all times here */
  _Atomic int64_t renewed; /* before the last write that succeeded */
  _Atomic uint64_t writes; /* gives each its own ETag */
  atomic_bool is_ending;
  thread_pool renewer;
  pid_t process;
};

typedef struct {
  bool is_there, is_ours;
  int64_t term;
  char etag[ETAG_SIZE];
} sighting;

/* This clock goes on while the machine is suspended. */
static int64_t now(void) {
  return clock_read(CLOCK_BOOTTIME) / NANOSECONDS_PER_MS;
}

static int look(const lease *lease, connection *connection, sighting *seen) {
  *seen = (sighting){.term = lease->term};
  http_answer answer;
  int failure = fetch(lease->site, connection, lease->path, 0, (scatter){0}, &answer);
  if (failure)
    return failure == ENOENT ? 0 : failure;
  const char *text = http_text(&answer), *space = strchr(text, ' ');
  seen->is_there = true;
  seen->is_ours = strncmp(text, lease->owner, OWNER_DIGITS) == 0;
  if (space)
    seen->term = MIN(strtoll(space, NULL, DECIMAL), LONGEST_TERM_MS);
  memcpy(seen->etag, answer.etag, ETAG_SIZE);
  buffer_free(&answer.text);
  return 0;
}

/* ESTALE if it is no longer as it was seen, though that may be this very request's doing. */
static int change_as_seen(lease *lease, connection *connection, const sighting *seen,
                          change change) {
  char condition[HEADER_SIZE] = "if-none-match: *";
  if (seen->is_there)
    snprintf(condition, sizeof condition, "if-match: %s", seen->etag);
  change.path = lease->path;
  change.condition = condition;
  http_answer answer;
  int failure = fetch_change(lease->site, connection, &change, &answer);
  buffer_free(&answer.text);
  return failure == ENOENT && seen->is_there ? ESTALE : failure;
}

static int write_ours(lease *lease, connection *connection, const sighting *seen) {
  char text[TEXT_SIZE];
  int size = snprintf(text, sizeof text, "%s %" PRId64 " %" PRIu64 "\n", lease->owner, lease->term,
                      atomic_fetch_add(&lease->writes, 1));
  int64_t began = now();
  int failure = change_as_seen(lease, connection, seen,
                               (change){.method = "PUT", .body = {(const uint8_t *)text, size}});
  if (!failure)
    atomic_store(&lease->renewed, began);
  return failure;
}

/* ---- Holding ---- */

/* Renews it too, if it is `age` old. */
static int confirm(lease *lease, connection *connection, int64_t age) {
  for (int race = 0; race < MOST_RACES; race++) {
    sighting seen;
    int failure = look(lease, connection, &seen);
    if (failure)
      return failure;
    if (!seen.is_ours)
      break;
    if (now() - atomic_load(&lease->renewed) < age)
      return 0;
    if ((failure = write_ours(lease, connection, &seen)) != ESTALE)
      return failure;
  }
  return io_explain("this run has lost its lock, as happens when it is silent for %g s and another "
                    "packer takes over. Let that one finish, or run this again.",
                    lease->site->client.timeout);
}

static int confirm_for_change(void *context, connection *connection) {
  lease *lease = context;
  return confirm(lease, connection, lease->term / 2);
}

int lease_send(lease *lease, change change, http_answer *answer) {
  change.may_send = confirm_for_change;
  change.context = lease;
  return send_change(lease->site, &change, answer);
}

/* A failure here is met again by the next change. */
static void *keep_renewing(void *context) {
  lease *lease = context;
  io_give_up_when(&lease->is_ending);
  for (connection *connection; io_pause(lease->term / BEATS_IN_TERM);) {
    if (connection_borrow(lease->site, &connection))
      continue;
    confirm(lease, connection, 0);
    connection_return(connection);
  }
  return NULL;
}

/* ---- Taking and ending ---- */

static int contend(lease *lease, connection *connection) {
  sighting watched = {0};
  int64_t since = 0;
  for (int race = 0; race < MOST_RACES;) {
    sighting seen;
    int failure = look(lease, connection, &seen);
    if (failure || seen.is_ours)
      return failure;
    if (seen.is_there && watched.is_there && strcmp(seen.etag, watched.etag) != 0)
      break;
    since = watched.is_there ? since : now();
    watched = seen;
    if (seen.is_there && now() - since < seen.term) {
      failure = io_pause(MIN(seen.term, LOOK_EVERY_MS)) ? 0 : ECANCELED;
    } else {
      failure = write_ours(lease, connection, &seen);
      race++;
    }
    if (failure && failure != ESTALE)
      return failure;
  }
  return EWOULDBLOCK;
}

static int begin(lease *lease) {
  uint64_t random[2];
  if (getentropy(random, sizeof random))
    return errno;
  snprintf(lease->owner, sizeof lease->owner, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
  connection *connection;
  int failure = connection_borrow(lease->site, &connection);
  if (failure)
    return failure;
  failure = contend(lease, connection);
  connection_return(connection);
  if (!failure && thread_pool_start(&lease->renewer, 1, "stoker-lease", keep_renewing, lease,
                                    NULL) != STOKER_OK)
    failure = ENOMEM;
  return failure;
}

int lease_take(site *site, const char *url, lease **taken) {
  *taken = NULL;
  lease *lease = calloc(1, sizeof *lease);
  if (!lease)
    return ENOMEM;
  lease->site = site;
  lease->term = (int64_t)(site->client.timeout * MS_PER_SECOND);
  lease->process = getpid();
  int failure = (lease->path = s3_path(url, "")) ? begin(lease) : ENOMEM;
  if (failure)
    lease_end(lease, true);
  else
    *taken = lease;
  return failure;
}

static int remove_ours(lease *lease) {
  connection *connection;
  int failure = connection_borrow(lease->site, &connection);
  if (failure)
    return failure;
  failure = ESTALE;
  for (int race = 0; failure == ESTALE && race < MOST_RACES; race++) {
    sighting seen;
    if (!(failure = look(lease, connection, &seen)) && seen.is_ours)
      failure = change_as_seen(lease, connection, &seen, (change){.method = "DELETE"});
  }
  connection_return(connection);
  return failure;
}

void lease_end(lease *lease, bool has_failed) {
  /* A forked child has neither the thread nor the lock. */
  if (lease->process == getpid() && atomic_load(&lease->writes)) {
    atomic_store(&lease->is_ending, true);
    thread_pool_join(&lease->renewer);
    if (has_failed || remove_ours(lease) == ECANCELED) {
      io_begin_grace();
      remove_ours(lease);
      io_end_grace();
    }
  }
  free(lease->path);
  free(lease);
}
