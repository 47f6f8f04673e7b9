#include "io/remote/credentials.h"

#include <stdlib.h>
#include <time.h>

#include "io/io.h"
#include "io/remote/locks.h"
#include "io/remote/metadata.h"
#include "io/remote/settings.h"

enum { RENEW_EARLY_SECONDS = 300, WAIT_MS = 5 };

struct credentials {
  int (*function)(void *context, stoker_credentials *credentials);
  void *context;
  aws_keys *from_variables;
  aws_places places;
  metadata_service *metadata; /* NULL unless the user turned it on */
  bool is_anonymous, has_web_identity, ignores_endpoints;

  /* Under remote_lock. */
  aws_keys *current;
  int64_t renew_at;
  unsigned renewing_in; /* the fork generation in which a thread is renewing them, or 0 */
};

static int read_variables(credentials *credentials) {
  credentials->is_anonymous = variable_is_on("AWS_NO_SIGN_REQUEST");
  credentials->has_web_identity = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
  credentials->ignores_endpoints = variable_is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
  stoker_credentials values = {
      .access_key = variable("AWS_ACCESS_KEY_ID"),
      .secret_key = variable("AWS_SECRET_ACCESS_KEY"),
      .session_token = FIRST_SET(variable("AWS_SESSION_TOKEN"), variable("AWS_SECURITY_TOKEN")),
      .region = FIRST_SET(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")),
      .endpoint = FIRST_SET(variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"))};
  return keys_make(&values, "the AWS variables", &credentials->from_variables);
}

int credentials_create(const stoker_dataset_options *options, credentials **made) {
  credentials *credentials = *made = calloc(1, sizeof *credentials);
  if (!credentials)
    return ENOMEM;
  credentials->function = options->credentials;
  credentials->context = options->context;
  bool uses_metadata = options->use_metadata || variable_is_on("STOKER_USE_METADATA");
  int failure = !aws_places_find(&credentials->places) ||
                        (uses_metadata && !(credentials->metadata = metadata_create()))
                    ? ENOMEM
                    : read_variables(credentials);
  if (failure) {
    credentials_destroy(credentials);
    *made = NULL;
  }
  return failure;
}

void credentials_destroy(credentials *credentials) {
  if (!credentials)
    return;
  keys_release(credentials->from_variables);
  keys_release(credentials->current);
  aws_places_free(&credentials->places);
  metadata_destroy(credentials->metadata);
  free(credentials);
}

const aws_places *credentials_places(const credentials *credentials) {
  return &credentials->places;
}

/* ---- Finding them ---- */

/* The three keys come from one source, and the region and endpoint from `rest`. */
static int combine(const stoker_credentials *found, stoker_credentials rest, const char *source,
                   aws_keys **keys) {
  rest.access_key = found->access_key;
  rest.secret_key = found->secret_key;
  rest.session_token = found->session_token;
  return keys_make(&rest, source, keys);
}

static int refuse_source(const char *setting) {
  return io_explain("the credentials come by %s, which only the AWS tools follow. Pass a function "
                    "that asks boto3 (see docs/storage.md), or run "
                    "`eval $(aws configure export-credentials --format env)`.",
                    setting);
}

static int choose(const credentials *credentials, const stoker_credentials *given,
                  const aws_profile *profile, aws_keys **keys) {
  const stoker_credentials *variables = &credentials->from_variables->values;
  const char *endpoint = FIRST_SET(variables->endpoint, profile->keys.endpoint);
  stoker_credentials rest = {
      .region = FIRST_SET(given->region, variables->region, profile->keys.region),
      .endpoint = FIRST_SET(given->endpoint, credentials->ignores_endpoints ? NULL : endpoint),
      .expires = given->expires};
  if (given->access_key)
    return combine(given, rest, "your function", keys);
  if (credentials->is_anonymous)
    return keys_make(&rest, "nowhere", keys);
  if (variables->access_key)
    return combine(variables, rest, "the AWS variables", keys);
  if (credentials->places.is_chosen && !profile->exists)
    return io_explain("the AWS files have no profile \"%s\". Check AWS_PROFILE.",
                      credentials->places.profile);
  if (profile->keys.access_key)
    return combine(&profile->keys, rest, "the AWS files", keys);
  /* Going on as nobody, or as the machine, would only end in a puzzling refusal. */
  if (profile->other_source || credentials->has_web_identity)
    return refuse_source(FIRST_SET(profile->other_source, "AWS_WEB_IDENTITY_TOKEN_FILE"));
  return credentials->metadata ? metadata_fetch(credentials->metadata, &rest, keys)
                               : keys_make(&rest, "nowhere", keys);
}

static int find(const credentials *credentials, aws_keys **keys) {
  if (io_is_given_up())
    return ECANCELED; /* the function's context may be gone */
  stoker_credentials given = {0};
  if (credentials->function && credentials->function(credentials->context, &given))
    return io_explain("the credentials function failed.");
  aws_profile profile;
  int failure = aws_profile_read(&credentials->places, &profile);
  if (!failure)
    failure = choose(credentials, &given, &profile, keys);
  aws_profile_free(&profile);
  return failure;
}

/* ---- Renewing them ---- */

/* Some minutes early, but not at once again if they were nearly spent when they came. */
static int64_t renewal_time(const aws_keys *keys) {
  int64_t now = time(NULL), expires = keys->values.expires;
  if (!expires)
    return INT64_MAX;
  return expires <= now ? now + 1 : expires - MIN((expires - now) / 2, RENEW_EARLY_SECONDS);
}

static bool is_usable(const credentials *credentials, const aws_keys *refused) {
  const aws_keys *keys = credentials->current;
  return keys && keys != refused && time(NULL) < MAX(credentials->renew_at, keys->values.expires);
}

/* Called and left under remote_lock. A failure doesn't count while the old keys still work. */
static int renew(credentials *credentials, const aws_keys *refused) {
  credentials->renewing_in = fork_generation();
  remote_unlock();
  aws_keys *found = NULL;
  int failure = find(credentials, &found);
  remote_lock();
  credentials->renewing_in = 0;
  if (failure && !is_usable(credentials, refused))
    return failure;
  if (found) {
    keys_release(credentials->current);
    credentials->current = found;
  }
  credentials->renew_at = renewal_time(credentials->current);
  return 0;
}

int credentials_get(credentials *credentials, const aws_keys *refused, aws_keys **keys) {
  remote_lock();
  while (credentials->renewing_in == fork_generation() && !is_usable(credentials, refused)) {
    remote_unlock();
    if (!io_pause(WAIT_MS))
      return ECANCELED;
    remote_lock();
  }
  bool is_due = !is_usable(credentials, refused) || time(NULL) >= credentials->renew_at;
  int failure =
      is_due && credentials->renewing_in != fork_generation() ? renew(credentials, refused) : 0;
  if (!failure)
    *keys = keys_retain(credentials->current);
  remote_unlock();
  return failure;
}
