#include "io/remote/site.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/io.h"
#include "io/remote/locks.h"
#include "io/remote/settings.h"
#include "io/remote/sigv4.h"

#define DEFAULT_REGION "us-east-1"
#define SHORTEST_TIMEOUT 0.01

enum {
  DEFAULT_ATTEMPTS = 10,
  MOST_ATTEMPTS = 1000000,
  DEFAULT_TIMEOUT = 10,
  LONGEST_TIMEOUT = 86400
};

static int make_trust(site *site, const char *bundle) {
  foreign_code_enter();
  site->client.trust = trust_create(bundle);
  foreign_code_leave();
  return site->client.trust ? 0 : ENOMEM;
}

static int set_up_s3(site *site, const stoker_dataset_options *options) {
  int failure = credentials_create(options, &site->credentials);
  if (failure)
    return failure;
  aws_profile profile;
  failure = aws_profile_read(credentials_places(site->credentials), &profile);
  const char *style = FIRST_SET(profile.addressing_style, "auto");
  site->style = strcmp(style, "path") == 0      ? S3_STYLE_PATH
                : strcmp(style, "virtual") == 0 ? S3_STYLE_VIRTUAL
                                                : S3_STYLE_DEFAULT;
  if (!failure)
    failure = make_trust(site, FIRST_SET(variable("AWS_CA_BUNDLE"), profile.ca_bundle));
  aws_profile_free(&profile);
  return failure;
}

static stoker_status check_url(const char *url, stoker_error *error) {
  url_parts parts = url_split(url);
  if (span_is(parts.scheme, "s3")) {
    if (parts.login.size || !parts.host.size ||
        strspn(parts.host.text, LETTERS_AND_DIGITS ".-_") < (size_t)parts.host.size)
      return FAIL(error, STOKER_ERROR_IO,
                  "an S3 URL is s3://bucket/folder. Credentials and the endpoint go in the AWS "
                  "variables, such as AWS_ENDPOINT_URL.");
  } else if (!span_is(parts.scheme, "http") && !span_is(parts.scheme, "https")) {
    return FAIL(error, STOKER_ERROR_IO,
                "Stoker reads s3://, http:// and https:// URLs. For other storage, use its S3 "
                "endpoint (AWS_ENDPOINT_URL), or copy or mount the files.");
  } else if (!url_is_http(url)) {
    return FAIL(error, STOKER_ERROR_IO,
                "its host or port is malformed. Percent-encode any / ? or # in a password.");
  }
  return STOKER_OK;
}

stoker_status site_open(site *site, const char *url, const stoker_dataset_options *options,
                        stoker_error *error) {
  memset(site, 0, sizeof *site);
  TRY(check_url(url, error));
  double attempts = DEFAULT_ATTEMPTS;
  site->client.timeout = DEFAULT_TIMEOUT;
  TRY(variable_number("STOKER_URL_ATTEMPTS", 1, MOST_ATTEMPTS, &attempts, error));
  TRY(variable_number("STOKER_URL_TIMEOUT", SHORTEST_TIMEOUT, LONGEST_TIMEOUT,
                      &site->client.timeout, error));
  site->attempts = (int)attempts;
  TRY(curl_load(error));
  if (!copy_text(url, &site->url))
    return FAIL_MEMORY(error);
  site->parts = url_split(site->url);
  site->parts.path = span_without_slashes(site->parts.path);
  int failure =
      span_is(site->parts.scheme, "s3") ? set_up_s3(site, options) : make_trust(site, NULL);
  if (failure == IO_EXPLAINED)
    return FAIL(error, STOKER_ERROR_IO, "%s", io_explanation());
  return failure ? FAIL_MEMORY(error) : STOKER_OK;
}

void site_close(site *site) {
  connections_close(site);
  foreign_code_enter();
  trust_destroy(site->client.trust);
  foreign_code_leave();
  credentials_destroy(site->credentials);
  free(site->url);
}

/* An S3 URL holds the key itself. Any other is encoded already, if perhaps carelessly. */
static char *encode_as_in_url(const site *site, const char *text) {
  return url_encode(text, site->credentials ? "/" : "/%:@!$&'()*+,;=");
}

char *site_key_path(const site *site, const char *key) {
  char *safe_key = encode_as_in_url(site, key);
  char *path = safe_key ? text_format("/%s%.*s", safe_key, SPAN(site->parts.query)) : NULL;
  free(safe_key);
  return path;
}

char *site_path(const site *site, const char *name) {
  char *folder = text_format("%.*s", SPAN(site->parts.path));
  char *safe_folder = folder ? encode_as_in_url(site, folder) : NULL;
  char *safe_name = url_encode(name, "/");
  char *path = safe_folder && safe_name
                   ? text_format("%s/%s%.*s", safe_folder, safe_name, SPAN(site->parts.query))
                   : NULL;
  free(folder);
  free(safe_folder);
  free(safe_name);
  return path;
}

static int set_url(http_request *request, const url_parts *server, text_span login,
                   const char *path) {
  request->url = text_format("%.*s://%.*s%s%.*s%s", SPAN(server->scheme), SPAN(login),
                             login.size ? "@" : "", SPAN(server->host), path);
  return request->url ? 0 : ENOMEM;
}

int site_request(site *site, const aws_keys *keys, const char *path, http_request *request,
                 char region[REGION_SIZE]) {
  if (!keys)
    return set_url(request, &site->parts, site->parts.login, path);
  remote_lock();
  snprintf(region, REGION_SIZE, "%s", FIRST_SET(site->region, keys->values.region, DEFAULT_REGION));
  remote_unlock();
  request->url =
      s3_url(&(s3_place){site->parts.host, site->style, region, keys->values.endpoint}, path);
  if (!request->url)
    return ENOMEM;
  return keys->values.access_key ? sigv4_sign(request, &keys->values, region, time(NULL)) : 0;
}

int site_redirect(const site *site, const char *location, http_request *request) {
  url_parts target = url_split(location);
  text_span login = url_same_origin(site->url, location) ? site->parts.login : (text_span){"", 0};
  return set_url(request, &target, login, target.path.text);
}

bool site_learn_region(site *site, const http_answer *answer, const char *used) {
  char in_body[REGION_SIZE];
  const char *xml = http_text(answer);
  xml_next(&xml, "Region", in_body, sizeof in_body);
  const char *region = FIRST_SET(answer->region, in_body);
  if (!site->credentials || !region || !is_region(region) || strcmp(region, used) == 0)
    return false;
  remote_lock();
  snprintf(site->region, sizeof site->region, "%s", region);
  remote_unlock();
  return true;
}
