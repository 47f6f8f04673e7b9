#include "io/remote/metadata.h"

#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#include "io/io.h"
#include "io/remote/http.h"
#include "io/remote/settings.h"
#include "io/url.h"

#define INSTANCE_SERVICE "http://169.254.169.254"
#define CONTAINER_SERVICE "http://169.254.170.2"
#define ROLES "/latest/meta-data/iam/security-credentials/"

enum { TIMEOUT_SECONDS = 2, ATTEMPTS = 3, PAUSE_MS = 200, LONGEST_TOKEN = 64 << 10 };

struct metadata_service {
  bool is_container;
  char *url, *token, *token_path;
};

metadata_service *metadata_create(void) {
  metadata_service *service = calloc(1, sizeof *service);
  if (!service)
    return NULL;
  const char *relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const char *full = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  service->is_container = relative || full;
  service->url = relative ? text_format(CONTAINER_SERVICE "%s", relative)
                          : strdup(FIRST_SET(full, variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
                                             INSTANCE_SERVICE));
  if (!service->url || !copy_text(variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"), &service->token) ||
      !copy_text(variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"), &service->token_path)) {
    metadata_destroy(service);
    return NULL;
  }
  return service;
}

void metadata_destroy(metadata_service *service) {
  if (!service)
    return;
  free(service->url);
  free(service->token);
  free(service->token_path);
  free(service);
}

static const char *member(const json_t *object, const char *name) {
  return json_string_value(json_object_get(object, name));
}

int metadata_parse(const char *json, const stoker_credentials *rest, aws_keys **keys) {
  json_t *object = json_loads(json, 0, NULL);
  stoker_credentials values = *rest;
  values.access_key = member(object, "AccessKeyId");
  values.secret_key = member(object, "SecretAccessKey");
  values.session_token = member(object, "Token");
  const char *expiration = member(object, "Expiration");
  struct tm utc = {0};
  values.expires = expiration && strptime(expiration, "%Y-%m-%dT%H:%M:%S", &utc) ? timegm(&utc) : 0;
  int failure = values.access_key ? keys_make(&values, "the metadata service", keys)
                                  : io_explain("the metadata service's answer has no credentials.");
  json_decref(object);
  return failure;
}

/* Takes over the request's strings. The caller frees `*text`. */
static int ask(http_request request, bool has_header, char **text) {
  static const http_client client = {.timeout = TIMEOUT_SECONDS, .is_metadata = true};
  connection own = {0};
  int failure = ENOMEM;
  for (int i = 0; i < ATTEMPTS && failure && request.url && (!has_header || request.headers[0]);
       i++) {
    if (!io_pause((int64_t)i * PAUSE_MS)) {
      failure = ECANCELED;
      break;
    }
    http_answer answer;
    http_exchange(&client, &own, &request, &answer);
    if (answer.result != CURLE_OK)
      failure = io_explain("the metadata service doesn't answer: %s. Give credentials another way.",
                           curl.easy_strerror(answer.result));
    else if (answer.status != HTTP_OK)
      failure = io_explain("the metadata service answers HTTP %d. Check that this machine has a "
                           "role.",
                           answer.status);
    else
      failure = copy_text(http_text(&answer), text) ? 0 : ENOMEM;
    buffer_free(&answer.text);
  }
  connection_reset(&own);
  http_request_free(&request);
  return failure;
}

static char *header(const char *name, const char *value) {
  return text_format("%s: %.*s", name, (int)strcspn(value, "\r\n"), value);
}

static int ask_container(const metadata_service *service, char **json) {
  byte_buffer file = {0};
  const char *token = service->token;
  int failure = 0;
  if (service->token_path) {
    failure = io_read_file(&io_posix, service->token_path, LONGEST_TOKEN, &file);
    if (failure || buffer_append(&file, "", 1, NULL) != STOKER_OK)
      failure = io_explain("can't read %s: %s.", service->token_path,
                           strerror(failure ? failure : ENOMEM));
    token = (const char *)file.data;
  }
  if (!failure)
    failure = ask((http_request){.url = strdup(service->url),
                                 .headers = {token ? header("Authorization", token) : NULL}},
                  token != NULL, json);
  buffer_free(&file);
  return failure;
}

static char *instance_url(const metadata_service *service, const char *path, const char *role) {
  url_parts url = url_split(service->url);
  return text_format("%.*s://%.*s%s%.*s", SPAN(url.scheme), SPAN(url.host), path,
                     (int)strcspn(role, "\r\n"), role);
}

static int ask_for_role(const metadata_service *service, const char *token, const char *role,
                        char **text) {
  return ask((http_request){.url = instance_url(service, ROLES, role),
                            .headers = {header("X-aws-ec2-metadata-token", token)}},
             true, text);
}

static int ask_instance(const metadata_service *service, char **json) {
  char *token = NULL, *role = NULL;
  int failure =
      ask((http_request){.url = instance_url(service, "/latest/api/token", ""),
                         .headers = {header("X-aws-ec2-metadata-token-ttl-seconds", "60")},
                         .method = "PUT"},
          true, &token);
  if (token)
    failure = ask_for_role(service, token, "", &role);
  if (role)
    failure = ask_for_role(service, token, role, json);
  free(token);
  free(role);
  return failure;
}

int metadata_fetch(const metadata_service *service, const stoker_credentials *rest,
                   aws_keys **keys) {
  char *json = NULL;
  int failure =
      service->is_container ? ask_container(service, &json) : ask_instance(service, &json);
  if (!failure)
    failure = metadata_parse(json, rest, keys);
  free(json);
  return failure;
}
