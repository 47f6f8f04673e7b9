#include "io/remote/fetch.h"

#include <stdio.h>

#include "base/random.h"
#include "base/threads.h"
#include "io/io.h"
#include "io/remote/change_headers.h"
#include "io/remote/failures.h"

enum {
  MOST_REDIRECTS = 8,
  FIRST_PAUSE_MS = 100,
  LONGEST_PAUSE_MS = 10000,
  LONGEST_RETRY_AFTER = 30,
  MS_PER_SECOND = 1000,
  ATTEMPTS_AT_UNKNOWN_SERVER = 3, /* a mistyped host should fail soon */
  AGAIN = -1                      /* beside 0 and the failures */
};

typedef struct {
  site *site;
  const char *path;
  http_request request;
  http_answer *answer;
  aws_keys *keys;
  char region[REGION_SIZE];
  int attempts, redirects;
  bool is_redirected, has_renewed;
  connection *connection;
  change change; /* all zeros for a read */
  body_hashes hashes;
} errand;

static void forget_target(errand *errand) {
  http_request_free(&errand->request);
  errand->request = (http_request){.offset = errand->request.offset, .to = errand->request.to};
}

/* Signs afresh each time, since a signature is good for only some minutes. */
static int aim_at_site(errand *errand, const aws_keys *refused) {
  forget_target(errand);
  errand->is_redirected = false;
  const change *change = &errand->change;
  int failure = change->may_send ? change->may_send(change->context, errand->connection) : 0;
  if (failure ||
      (change->method && (failure = change_describe(change, &errand->hashes, &errand->request))))
    return failure;
  aws_keys *last = errand->keys;
  if (errand->site->credentials) {
    failure = credentials_get(errand->site->credentials, refused, &errand->keys);
    if (failure)
      return failure;
    if (refused && keys_sign_alike(refused, errand->keys))
      failure = explain_status(errand->answer, errand->keys);
    keys_release(last);
  }
  if (!failure)
    failure =
        site_request(errand->site, errand->keys, errand->path, &errand->request, errand->region);
  return failure ? failure : AGAIN;
}

static int follow(errand *errand, const char *location) {
  if (!url_is_http(location) || (span_is(url_split(errand->request.url).scheme, "https") &&
                                 !span_is(url_split(location).scheme, "https")))
    return io_explain("the server redirects to a URL that is not HTTPS, and Stoker won't follow.");
  forget_target(errand);
  errand->is_redirected = true;
  int failure = site_redirect(errand->site, location, &errand->request);
  return failure ? failure : AGAIN;
}

/* Random, so that the threads and ranks that failed together don't return together. */
static int64_t pause_after(int attempts, long retry_after) {
  int64_t longest = MIN((int64_t)FIRST_PAUSE_MS << MIN(attempts - 1, 16), LONGEST_PAUSE_MS);
  random_stream random = {(uint64_t)clock_now()};
  int64_t asked = MAX(MIN(retry_after, LONGEST_RETRY_AFTER), 0) * MS_PER_SECOND;
  return asked + longest / 2 + (int64_t)random_below(&random, longest / 2);
}

static int try_later(errand *errand) {
  site *site = errand->site;
  bool is_unknown = is_unreachable(errand->answer) && !atomic_load(&site->has_answered);
  if (++errand->attempts >=
      (is_unknown ? MIN(site->attempts, ATTEMPTS_AT_UNKNOWN_SERVER) : site->attempts))
    return explain_giving_up(errand->answer, &site->client, errand->request.url, errand->attempts);
  errand->redirects = 0;
  return io_pause(pause_after(errand->attempts, errand->answer->retry_after))
             ? aim_at_site(errand, NULL)
             : ECANCELED;
}

static int judge_status(errand *errand) {
  const http_answer *answer = errand->answer;
  bool is_moved = !errand->is_redirected && site_learn_region(errand->site, answer, errand->region);
  if (is_moved || (answer->location && !errand->change.method)) {
    if (++errand->redirects > MOST_REDIRECTS)
      return io_explain("the server redirects without end. Check the URL.");
    return is_moved ? aim_at_site(errand, NULL) : follow(errand, answer->location);
  }
  if (errand->change.method && is_not_implemented(answer)) {
    if (!errand->change.condition)
      return explain_status(answer, errand->keys);
    errand->change.condition = NULL;
    return aim_at_site(errand, NULL);
  }
  if (may_pass(answer))
    return try_later(errand);
  if (is_refusal(answer) && errand->keys && !errand->has_renewed) {
    errand->has_renewed = true;
    return aim_at_site(errand, errand->keys);
  }
  return explain_status(answer, errand->keys);
}

static int judge_change(errand *errand) {
  const http_answer *answer = errand->answer;
  if (answer->result != CURLE_OK)
    return try_later(errand);
  if (answer->status != HTTP_OK && answer->status != HTTP_NO_CONTENT)
    return is_passing_conflict(answer) ? try_later(errand) : judge_status(errand);
  const char *xml = http_text(answer), *proof = errand->change.proof;
  return !proof || xml_next(&xml, proof, &(char){0}, 1) ? 0 : try_later(errand);
}

static int judge(errand *errand) {
  const http_answer *answer = errand->answer;
  if (answer->result == CURLE_ABORTED_BY_CALLBACK)
    return ECANCELED;
  if (answer->status)
    atomic_store(&errand->site->has_answered, true);
  int failure = explain_if_lasting(answer, &errand->site->client);
  if (failure)
    return failure;
  if (errand->change.method)
    return judge_change(errand);
  if (answer->received || answer->status == HTTP_BAD_RANGE)
    return 0;
  if (answer->result != CURLE_OK || answer->status == HTTP_PARTIAL)
    return try_later(errand);
  return answer->status == HTTP_OK ? 0 : judge_status(errand);
}

static int run(errand *errand) {
  http_answer *answer = errand->answer;
  *answer = (http_answer){0};
  int outcome = io_check_in() ? ECANCELED : aim_at_site(errand, NULL);
  while (outcome == AGAIN) {
    buffer_free(&answer->text);
    http_exchange(&errand->site->client, errand->connection, &errand->request, answer);
    outcome = judge(errand);
  }
  if (outcome || scatter_size(&errand->request.to))
    buffer_free(&answer->text);
  http_request_free(&errand->request);
  keys_release(errand->keys);
  return outcome;
}

int fetch(site *site, connection *connection, const char *path, uint64_t offset, scatter to,
          http_answer *answer) {
  return run(&(errand){site, path, {.offset = offset, .to = to}, answer, .connection = connection});
}

int fetch_change(site *site, connection *connection, const change *change, http_answer *answer) {
  return run(&(errand){site, change->path, .answer = answer, .connection = connection,
                       .change = *change, .hashes = hash_body(change->body)});
}

int send_change(site *site, const change *change, http_answer *answer) {
  *answer = (http_answer){0};
  connection *connection;
  int failure = connection_borrow(site, &connection);
  if (failure)
    return failure;
  failure = fetch_change(site, connection, change, answer);
  connection_return(connection);
  return failure;
}
