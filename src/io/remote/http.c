#include "io/remote/http.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/threads.h"
#include "io/io.h"
#include "io/remote/locks.h"

enum {
  RECEIVE_SIZE = 128 << 10, /* most records come in one call */
  LONGEST_TEXT = 8 << 20,
  OWN_HEADERS = 3,
  KEPT_SOCKETS = 2, /* one for a server that redirects, and one for its target */
  DECIMAL = 10
};

typedef struct {
  const http_client *client;
  const http_request *request;
  http_answer *answer;
  uint64_t range_start, content_length, date;
  int64_t sent;
  bool has_news;
} transfer;

/* ---- What libcurl calls ---- */

static const char *after(const char *line, const char *start) {
  size_t size = strlen(start);
  return strncasecmp(line, start, size) == 0 ? line + size + strspn(line + size, " \t") : NULL;
}

static uint64_t number_at(const char *text) {
  return text && *text >= '0' && *text <= '9' ? strtoull(text, NULL, DECIMAL) : SIZE_UNKNOWN;
}

static void begin_answer(transfer *transfer, const char *line) {
  const char *space = strchr(line, ' ');
  transfer->answer->status = space ? (int)MIN(number_at(space + 1), INT16_MAX) : 0;
  transfer->range_start = transfer->answer->status == HTTP_OK ? 0 : SIZE_UNKNOWN;
}

static size_t take_header(const char *data, size_t unit, size_t size, void *context) {
  (void)unit;
  transfer *transfer = context;
  http_answer *answer = transfer->answer;
  transfer->has_news = true;
  char line[HEADER_SIZE];
  snprintf(line, sizeof line, "%.*s", (int)MIN(size, sizeof line), data);
  line[strcspn(line, "\r\n")] = '\0';
  const char *value;
  if (after(line, "HTTP/")) {
    begin_answer(transfer, line);
  } else if ((value = after(line, "content-range:"))) {
    const char *slash = strchr(value, '/');
    transfer->range_start = number_at(after(value, "bytes"));
    answer->whole_size = number_at(slash ? slash + 1 : NULL);
  } else if ((value = after(line, "content-length:"))) {
    transfer->content_length = number_at(value);
  } else if ((value = after(line, "etag:"))) {
    snprintf(answer->etag, sizeof answer->etag, "%s", value);
    answer->version = hash_bytes(value, strlen(value), 0);
  } else if ((value = after(line, "last-modified:"))) {
    transfer->date = hash_bytes(value, strlen(value), 0);
  } else if ((value = after(line, "retry-after:"))) {
    answer->retry_after = strtol(value, NULL, DECIMAL);
  } else if ((value = after(line, "x-amz-bucket-region:"))) {
    snprintf(answer->region, sizeof answer->region, "%s", value);
  }
  return size;
}

static bool keep_text(byte_buffer *text, const char *data, size_t size) {
  if (text->size + size > LONGEST_TEXT ||
      buffer_reserve(text, text->size + size + 1, NULL) != STOKER_OK)
    return false;
  memcpy(text->data + text->size, data, size);
  text->size += size;
  text->data[text->size] = '\0';
  return true;
}

static size_t take_body(const char *data, size_t unit, size_t size, void *context) {
  (void)unit;
  transfer *transfer = context;
  const http_request *request = transfer->request;
  http_answer *answer = transfer->answer;
  transfer->has_news = true;
  if (!scatter_size(&request->to) || (answer->status != HTTP_OK && answer->status != HTTP_PARTIAL))
    return keep_text(&answer->text, data, size) ? size : 0;
  size_t taken = transfer->range_start == request->offset
                     ? scatter_put(&request->to, answer->received, data, size)
                     : 0;
  answer->received += taken;
  answer->is_other_range = taken < size;
  return taken;
}

/* The clouds' metadata services lie in 169.254.169.0/24, 169.254.170.0/24 and fd00:ec2::/32. */
static bool is_metadata_address(const curl_address *address) {
  static const uint8_t ranges[][3] = {{169, 254, 169}, {169, 254, 170}};
  static const uint8_t range6[] = {0xFD, 0x00, 0x0E, 0xC2};
  enum { MAPPED_AT = 12 };
  const uint8_t *bytes = (const uint8_t *)&address->address;
  if (address->family == AF_INET6) {
    struct in6_addr six;
    bytes += offsetof(struct sockaddr_in6, sin6_addr);
    memcpy(&six, bytes, sizeof six);
    if (!IN6_IS_ADDR_V4MAPPED(&six))
      return memcmp(bytes, range6, sizeof range6) == 0;
    bytes += MAPPED_AT;
  } else {
    bytes += offsetof(struct sockaddr_in, sin_addr);
  }
  return memcmp(bytes, ranges[0], sizeof *ranges) == 0 ||
         memcmp(bytes, ranges[1], sizeof *ranges) == 0;
}

static int open_socket(void *context, int purpose, const curl_address *address) {
  (void)purpose;
  transfer *transfer = context;
  if (!transfer->client->is_metadata && is_metadata_address(address)) {
    transfer->answer->is_barred = true;
    return -1;
  }
  return socket(address->family, address->type | SOCK_CLOEXEC, address->protocol);
}

/* ---- The exchange ---- */

static bool set_up(const http_client *client, connection *connection) {
  curl_easy *easy = connection->easy = curl.easy_init();
  connection->multi = curl.multi_init();
  if (!easy || !connection->multi)
    return false;
  curl.multi_setopt(connection->multi, CURLMOPT_MAXCONNECTS, (long)KEPT_SOCKETS);
  curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl.easy_setopt(easy, CURLOPT_PROTOCOLS, (long)CURLPROTO_HTTP_AND_HTTPS);
  /* With one request at a time on each connection, HTTP/2 would only cost more. */
  curl.easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
  curl.easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_SIZE);
  curl.easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl.easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl.easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl.easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
  curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
  curl.easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
  return !curl.easy_setopt(easy, CURLOPT_USERAGENT, "stoker/" STOKER_VERSION) &&
         (!client->is_metadata || !curl.easy_setopt(easy, CURLOPT_PROXY, "")) &&
         (!client->trust || trust_apply(client->trust, easy));
}

static bool start(connection *connection, transfer *transfer, curl_list *headers) {
  if (!connection->easy && !set_up(transfer->client, connection))
    return false;
  curl_easy *easy = connection->easy;
  curl.easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
  curl.easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
  curl.easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
  curl.easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
  byte_span body = transfer->request->body;
  curl.easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (int64_t)body.size);
  curl.easy_setopt(easy, CURLOPT_POSTFIELDS, body.data);
  if (!body.data)
    curl.easy_setopt(easy, CURLOPT_HTTPGET, 1L);
  return !curl.easy_setopt(easy, CURLOPT_URL, transfer->request->url) &&
         !curl.easy_setopt(easy, CURLOPT_CUSTOMREQUEST, transfer->request->method) &&
         !curl.multi_add_handle(connection->multi, easy);
}

/* Lets a fork pass meanwhile. */
static void wait_for_news(curl_multi *multi) {
  foreign_code_leave();
  int ready = 0;
  int64_t began = clock_now();
  curl.multi_wait(multi, NULL, 0, GIVE_UP_MS, &ready);
  /* While it looks up a name, an old libcurl has nothing to wait on. */
  if (!ready && clock_now() - began < NANOSECONDS_PER_MS)
    io_pause(1);
  io_check_in();
  foreign_code_enter();
}

static bool has_sent_more(curl_easy *easy, transfer *transfer) {
  int64_t before = transfer->sent;
  if (transfer->request->body.size)
    curl.easy_getinfo(easy, CURLINFO_SIZE_UPLOAD_T, &transfer->sent);
  return transfer->sent != before;
}

static int run(const connection *connection, transfer *transfer) {
  curl_multi *multi = connection->multi;
  int64_t patience = (int64_t)(transfer->client->timeout * NANOSECONDS_PER_SECOND);
  for (int64_t last_news = clock_now();; wait_for_news(multi)) {
    /* Taken first, so that a thread that long had no processor looks again before it gives up. */
    int64_t now = clock_now();
    int count;
    if (curl.multi_perform(multi, &count))
      return CURLE_OUT_OF_MEMORY;
    const curl_message *done = curl.multi_info_read(multi, &count);
    if (done)
      return done->result;
    if (io_is_given_up())
      return CURLE_ABORTED_BY_CALLBACK;
    if (has_sent_more(connection->easy, transfer) || transfer->has_news)
      last_news = clock_now();
    else if (now - last_news > patience)
      return CURLE_OPERATION_TIMEDOUT;
    transfer->has_news = false;
  }
}

static curl_list *link_headers(const http_request *request, char *range,
                               curl_list links[MOST_HEADERS + OWN_HEADERS]) {
  /* With no value, these take away what libcurl would add for a body. */
  static char no_type[] = "Content-Type:", no_waiting[] = "Expect:";
  char *own[OWN_HEADERS] = {range, request->body.data ? no_type : NULL,
                            request->body.data ? no_waiting : NULL};
  curl_list *first = NULL;
  for (int i = MOST_HEADERS + OWN_HEADERS - 1; i >= 0; i--) {
    links[i] = (curl_list){i < MOST_HEADERS ? request->headers[i] : own[i - MOST_HEADERS], first};
    first = links[i].text ? &links[i] : first;
  }
  return first;
}

void http_exchange(const http_client *client, connection *connection, const http_request *request,
                   http_answer *answer) {
  *answer = (http_answer){.result = CURLE_OUT_OF_MEMORY, .whole_size = SIZE_UNKNOWN};
  transfer transfer = {client, request, answer, .content_length = SIZE_UNKNOWN};
  size_t size = scatter_size(&request->to);
  char range[HEADER_SIZE];
  snprintf(range, sizeof range, "Range: bytes=%" PRIu64 "-%" PRIu64, request->offset,
           request->offset + size - 1);
  curl_list links[MOST_HEADERS + OWN_HEADERS];

  foreign_code_enter();
  bool started = start(connection, &transfer, link_headers(request, size ? range : NULL, links));
  if (started) {
    answer->result = run(connection, &transfer);
    curl.multi_remove_handle(connection->multi, connection->easy);
    if (answer->result == CURLE_OK)
      curl.easy_getinfo(connection->easy, CURLINFO_REDIRECT_URL, &answer->location);
  }
  foreign_code_leave();
  if (!started)
    connection_reset(connection);

  answer->version = answer->version ? answer->version : transfer.date;
  if (answer->status == HTTP_OK) {
    bool ended = answer->result == CURLE_OK && transfer.content_length == SIZE_UNKNOWN;
    answer->whole_size = ended ? answer->received : transfer.content_length;
  }
}

void http_request_free(http_request *request) {
  free(request->url);
  for (int i = 0; i < MOST_HEADERS; i++)
    free(request->headers[i]);
}
