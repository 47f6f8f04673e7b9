#include "io/remote/failures.h"

#include <stdio.h>

#include "io/io.h"
#include "io/remote/s3.h"

enum { CODE_SIZE = 48, PHRASE_SIZE = 128 };

typedef struct {
  char text[PHRASE_SIZE];
} phrase;

static void read_code(const http_answer *answer, char code[CODE_SIZE]) {
  const char *xml = http_text(answer);
  xml_next(&xml, "Code", code, CODE_SIZE);
  code[strspn(code, LETTERS_AND_DIGITS)] = '\0';
}

static bool has_code(const http_answer *answer, const char *part) {
  char code[CODE_SIZE];
  read_code(answer, code);
  return strstr(code, part);
}

static phrase status_phrase(const http_answer *answer) {
  char code[CODE_SIZE];
  read_code(answer, code);
  phrase result;
  snprintf(result.text, sizeof result.text, "HTTP %d%s%s", answer->status, *code ? " " : "", code);
  return result;
}

bool is_unreachable(const http_answer *answer) {
  return answer->result == CURLE_COULDNT_RESOLVE_PROXY ||
         answer->result == CURLE_COULDNT_RESOLVE_HOST || answer->result == CURLE_COULDNT_CONNECT ||
         answer->result == CURLE_SSL_CONNECT_ERROR;
}

bool may_pass(const http_answer *answer) {
  return answer->status >= HTTP_SERVER_ERRORS || answer->status == HTTP_TOO_MANY_REQUESTS ||
         answer->status == HTTP_REQUEST_TIMEOUT || has_code(answer, "RequestTimeout");
}

bool is_refusal(const http_answer *answer) {
  return answer->status == HTTP_UNAUTHORIZED || answer->status == HTTP_FORBIDDEN ||
         (answer->status == HTTP_BAD_REQUEST && has_code(answer, "Token"));
}

bool is_passing_conflict(const http_answer *answer) {
  return answer->status == HTTP_CONFLICT || has_code(answer, "BadDigest") ||
         has_code(answer, "SHA256Mismatch") || has_code(answer, "IncompleteBody");
}

bool is_not_implemented(const http_answer *answer) {
  return answer->status == HTTP_NOT_IMPLEMENTED || has_code(answer, "NotImplemented");
}

int explain_if_lasting(const http_answer *answer, const http_client *client) {
  if (answer->is_barred)
    return io_explain("it leads to a cloud's metadata address, where no data set is read.");
  if (answer->is_other_range && answer->status == HTTP_OK)
    return io_explain("the server ignores the Range header, and sends the whole file. Use one that "
                      "answers range requests, such as nginx or S3, or copy the data set here.");
  if (answer->is_other_range)
    return io_explain("the server sends another Range than the one asked for. Check any proxy "
                      "before it, or copy the data set here.");
  const char *bundle = trust_bundle(client->trust);
  switch (answer->result) {
  case CURLE_OUT_OF_MEMORY:
    return ENOMEM;
  case CURLE_URL_MALFORMAT:
    return io_explain("the URL is malformed. Percent-encode any space in it.");
  case CURLE_WRONG_HOST_NAME:
  case CURLE_PEER_FAILED_VERIFICATION:
    return io_explain("the server's TLS certificate is not trusted, has expired, or is for another "
                      "host. If a private authority signed it, name that one's file in "
                      "AWS_CA_BUNDLE or SSL_CERT_FILE.");
  case CURLE_SSL_CACERT_BADFILE:
    return io_explain("no TLS certificates can be read from %s. Name a PEM file in AWS_CA_BUNDLE "
                      "or SSL_CERT_FILE.",
                      bundle ? bundle : "the system's store");
  default:
    return 0;
  }
}

static int explain_refusal(const http_answer *answer, const aws_keys *keys) {
  phrase status = status_phrase(answer);
  if (!keys)
    return io_explain("the server denies access (%s). Check the URL's password or token, which may "
                      "have expired.",
                      status.text);
  if (!keys->values.access_key)
    return io_explain("the server denies access (%s), and the request had no credentials. Set "
                      "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or pass "
                      "credentials=, or for a cloud machine's role, use_metadata=True.",
                      status.text);
  if (has_code(answer, "TimeTooSkewed"))
    return io_explain("the server denies access (%s). Set this machine's clock.", status.text);
  return io_explain("the server denies access (%s) to the credentials from %s. Check that they are "
                    "right and current, and allow this. S3 also says this of a missing object to "
                    "those who may not list the bucket.",
                    status.text, keys->source);
}

int explain_status(const http_answer *answer, const aws_keys *keys) {
  if (is_refusal(answer))
    return explain_refusal(answer, keys);
  if (answer->status == HTTP_CONDITION_FAILED) {
    io_explain("something else has changed it meanwhile (%s). Run this again.",
               status_phrase(answer).text);
    return ESTALE;
  }
  if (has_code(answer, "NoSuchUpload")) {
    io_explain(UPLOAD_DROPPED);
    return ENOENT;
  }
  if (has_code(answer, "NoSuchBucket")) {
    io_explain("its bucket is not found on the server (%s). Check the name, or make the bucket.",
               status_phrase(answer).text);
    return ENOENT;
  }
  if (answer->status != HTTP_NOT_FOUND && answer->status != HTTP_GONE)
    return io_explain("the server answers %s. Check the URL%s.", status_phrase(answer).text,
                      keys ? ", the region and the endpoint" : "");
  io_explain("it is not found on the server (%s). Check that the URL names the folder with "
             "manifest.json, and that all of it was uploaded. If the data set was replaced since "
             "it was opened, open it again.",
             status_phrase(answer).text);
  return ENOENT;
}

int explain_giving_up(const http_answer *last, const http_client *client, const char *url,
                      int attempts) {
  phrase cause = status_phrase(last);
  if (last->result == CURLE_OPERATION_TIMEDOUT)
    snprintf(cause.text, sizeof cause.text, "a stall: it timed out after %g s of silence",
             client->timeout);
  else if (last->result == CURLE_PARTIAL_FILE || (!last->result && last->status == HTTP_PARTIAL))
    snprintf(cause.text, sizeof cause.text, "a body that was cut short");
  else if (last->result != CURLE_OK)
    snprintf(cause.text, sizeof cause.text, "a failed connection (%s)",
             curl.easy_strerror(last->result));
  return io_explain("gave up on %.*s after %d attempt%s, the last of which ended in %s. Check the "
                    "server and the network, or raise STOKER_URL_ATTEMPTS.",
                    SPAN(url_split(url).host), attempts, attempts == 1 ? "" : "s", cause.text);
}
