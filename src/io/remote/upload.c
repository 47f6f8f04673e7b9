#include "io/remote/upload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/threads.h"
#include "io/remote/failures.h"

enum {
  PART_SIZE = 8 << 20,
  MOST_PARTS = 10000, /* S3's limit */
  PARTS_AT_ONCE = 8,
  WATCH_EVERY_MS = 5,
  ID_SIZE = 1024,
  KEY_SIZE = 1025
};

/* S3 answers a copy or a completion with 200 before it knows the outcome. Only this element in the
 * body says that it succeeded. */
#define PROOF "ETag"

typedef struct {
  char text[ETAG_SIZE];
} etag;

static void take_etag(http_answer *answer, char etag[ETAG_SIZE]) {
  const char *xml = http_text(answer);
  if (*answer->etag)
    memcpy(etag, answer->etag, ETAG_SIZE);
  else
    xml_next(&xml, PROOF, etag, ETAG_SIZE);
  buffer_free(&answer->text);
}

static int read_staged(const upload *upload, uint64_t offset, size_t size, byte_buffer *bytes) {
  bytes->size = 0;
  if (upload->bytes)
    return buffer_append(bytes, upload->bytes + offset, size, NULL) == STOKER_OK ? 0 : ENOMEM;
  if (buffer_reserve(bytes, size, NULL) != STOKER_OK)
    return ENOMEM;
  int failure = io_posix.read(&io_posix, upload->file, offset, bytes->data, size, &bytes->size);
  return failure || bytes->size == size ? failure : EIO;
}

static int send_guarded(site *site, lease *lease, change change, http_answer *answer) {
  return lease ? lease_send(lease, change, answer) : send_change(site, &change, answer);
}

/* ---- In one request ---- */

static int put_whole(site *site, lease *lease, change change, upload *upload) {
  char *path = s3_path(upload->url, "");
  if (!path)
    return ENOMEM;
  change.method = "PUT";
  change.path = path;
  http_answer answer;
  int failure = send_guarded(site, lease, change, &answer);
  take_etag(&answer, upload->etag);
  free(path);
  return failure;
}

int upload_copy(site *site, lease *lease, const char *source, const char *source_etag,
                upload *upload) {
  char condition[HEADER_SIZE];
  snprintf(condition, sizeof condition, "x-amz-copy-source-if-match: %s",
           source_etag ? source_etag : "");
  change change = {.source = source, .condition = source_etag ? condition : NULL, .proof = PROOF};
  return put_whole(site, lease, change, upload);
}

static int send_whole(site *site, lease *lease, upload *upload) {
  byte_buffer bytes = {0};
  int failure = read_staged(upload, 0, upload->size, &bytes);
  if (!failure)
    failure = put_whole(site, lease, (change){.body = {bytes.data, bytes.size}}, upload);
  buffer_free(&bytes);
  return failure;
}

/* ---- In parts ---- */

typedef struct {
  site *site;
  lease *lease;
  upload *upload;
  char *id;   /* encoded */
  char *path; /* with the id */
  uint64_t part_size;
  size_t count;
  etag *etags;
  atomic_size_t next;
  atomic_int ended; /* threads */
  atomic_bool must_stop;
  int failure; /* of whoever set `must_stop` */
  stoker_error explanation;
} multipart;

static char *path_with_id(const char *url, const char *before, const char *id) {
  char *query = text_format("?%suploadId=%s", before, id);
  char *path = query ? s3_path(url, query) : NULL;
  free(query);
  return path;
}

/* Nobody sees a part before the completion, so it needs no lease. */
static int send_part(multipart *job, size_t number, byte_buffer *bytes) {
  const upload *upload = job->upload;
  uint64_t offset = number * job->part_size, size = MIN(job->part_size, upload->size - offset);
  int failure = upload->source ? 0 : read_staged(upload, offset, size, bytes);
  if (failure)
    return failure;
  char part[HEADER_SIZE], range[HEADER_SIZE];
  snprintf(part, sizeof part, "partNumber=%zu&", number + 1);
  snprintf(range, sizeof range, "x-amz-copy-source-range: bytes=%" PRIu64 "-%" PRIu64, offset,
           offset + size - 1);
  char *path = path_with_id(upload->url, part, job->id);
  if (!path)
    return ENOMEM;
  change change = {"PUT", path, .body = {bytes->data, bytes->size}};
  if (upload->source) {
    change.source = upload->source;
    change.range = range;
    change.proof = PROOF;
  }
  http_answer answer;
  failure = send_change(job->site, &change, &answer);
  take_etag(&answer, job->etags[number].text);
  free(path);
  return failure;
}

static void stop(multipart *job, int failure) {
  if (atomic_exchange(&job->must_stop, true))
    return;
  job->failure = failure;
  error_write(&job->explanation, "%s", io_explanation());
}

static void *send_some_parts(void *context) {
  multipart *job = context;
  io_give_up_when(&job->must_stop);
  byte_buffer bytes = {0};
  int failure = 0;
  for (size_t number; !failure && (number = atomic_fetch_add(&job->next, 1)) < job->count;)
    failure = send_part(job, number, &bytes);
  if (failure)
    stop(job, failure);
  buffer_free(&bytes);
  atomic_fetch_add(&job->ended, 1);
  return NULL;
}

static int send_parts(multipart *job) {
  thread_pool pool = {0};
  int threads = (int)MIN(job->count, PARTS_AT_ONCE);
  if (thread_pool_start(&pool, threads, "stoker-upload", send_some_parts, job, NULL) != STOKER_OK)
    stop(job, ENOMEM);
  while (!atomic_load(&job->must_stop) && atomic_load(&job->ended) < threads)
    if (!io_pause(WATCH_EVERY_MS))
      stop(job, ECANCELED);
  thread_pool_join(&pool);
  if (job->failure)
    io_explain("%s", job->explanation.message);
  return job->failure;
}

static int begin_parts(multipart *job) {
  char *path = s3_path(job->upload->url, "?uploads=");
  if (!path)
    return ENOMEM;
  http_answer answer;
  int failure =
      send_guarded(job->site, job->lease, (change){"POST", path, .proof = "UploadId"}, &answer);
  free(path);
  char id[ID_SIZE];
  const char *xml = http_text(&answer);
  xml_next(&xml, "UploadId", id, sizeof id);
  buffer_free(&answer.text);
  if (failure)
    return failure;
  job->id = url_encode(id, "");
  job->path = job->id ? path_with_id(job->upload->url, "", job->id) : NULL;
  return job->path ? 0 : ENOMEM;
}

static bool add_text(byte_buffer *to, const char *text) {
  return buffer_append(to, text, strlen(text), NULL) == STOKER_OK;
}

static bool list_parts(const multipart *job, byte_buffer *xml) {
  bool fits = add_text(xml, "<CompleteMultipartUpload>");
  for (size_t i = 0; fits && i < job->count; i++) {
    char part[HEADER_SIZE];
    snprintf(part, sizeof part, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
             job->etags[i].text);
    fits = add_text(xml, part);
  }
  return fits && add_text(xml, "</CompleteMultipartUpload>");
}

/* Gives some of the `size` bytes at `offset` of an object that should be as long as the upload. */
static int read_back(const multipart *job, const char *url, uint64_t offset, size_t size,
                     byte_buffer *bytes, http_answer *answer) {
  bytes->size = 0;
  if (buffer_reserve(bytes, size, NULL) != STOKER_OK)
    return ENOMEM;
  char *path = s3_path(url, "");
  connection *connection;
  int failure = path ? connection_borrow(job->site, &connection) : ENOMEM;
  if (!failure) {
    failure = fetch(job->site, connection, path, offset, scatter_of(bytes->data, size), answer);
    connection_return(connection);
  }
  free(path);
  if (failure)
    return failure == ENOENT ? io_explain(UPLOAD_DROPPED) : failure;
  bytes->size = answer->received;
  return bytes->size && answer->whole_size == job->upload->size ? 0 : io_explain(UPLOAD_DROPPED);
}

/* An attempt whose answer was lost may have completed it, and the upload is then unknown. Only the
 * bytes tell, since an older, damaged object may have its name, its size and even its ETag. */
static int find_completed(const multipart *job) {
  upload *upload = job->upload;
  byte_buffer found = {0}, meant = {0};
  http_answer answer = {0}, of_source;
  int failure = 0;
  for (uint64_t at = 0; !failure && at < upload->size; at += meant.size) {
    failure = read_back(job, upload->url, at, MIN(PART_SIZE, upload->size - at), &found, &answer);
    if (!failure)
      failure = upload->source ? read_back(job, upload->source, at, found.size, &meant, &of_source)
                               : read_staged(upload, at, found.size, &meant);
    if (!failure && memcmp(found.data, meant.data, meant.size) != 0)
      failure = io_explain(UPLOAD_DROPPED);
  }
  take_etag(&answer, upload->etag);
  buffer_free(&found);
  buffer_free(&meant);
  return failure;
}

static int complete(const multipart *job) {
  byte_buffer xml = {0};
  int failure = ENOMEM;
  http_answer answer = {0};
  if (list_parts(job, &xml)) {
    change change = {"POST", job->path, .body = {xml.data, xml.size}, .proof = PROOF};
    failure = send_guarded(job->site, job->lease, change, &answer);
    take_etag(&answer, job->upload->etag);
  }
  buffer_free(&xml);
  return failure == ENOENT ? find_completed(job) : failure;
}

static void abort_parts(const multipart *job) {
  io_begin_grace();
  http_answer answer;
  send_change(job->site, &(change){.method = "DELETE", .path = job->path}, &answer);
  buffer_free(&answer.text);
  io_end_grace();
}

static int send_in_parts(site *site, lease *lease, upload *upload) {
  uint64_t part_size = MAX(upload->size / MOST_PARTS + 1, PART_SIZE);
  multipart job = {site, lease, upload, .part_size = part_size,
                   .count = (upload->size + part_size - 1) / part_size};
  int failure = (job.etags = calloc(job.count, sizeof *job.etags)) ? begin_parts(&job) : ENOMEM;
  if (!failure)
    failure = send_parts(&job);
  if (!failure)
    failure = complete(&job);
  if (failure && job.path)
    abort_parts(&job);
  free(job.etags);
  free(job.path);
  free(job.id);
  return failure;
}

int upload_send(site *site, lease *lease, upload *upload) {
  if (upload->size > PART_SIZE)
    return send_in_parts(site, lease, upload);
  return upload->source ? upload_copy(site, lease, upload->source, NULL, upload)
                        : send_whole(site, lease, upload);
}

/* ---- What a kill left ---- */

static void drop(lease *lease, const char *url, const char *id) {
  char *safe_id = url_encode(id, ""), *path = safe_id ? path_with_id(url, "", safe_id) : NULL;
  http_answer answer = {0};
  if (path)
    lease_send(lease, (change){.method = "DELETE", .path = path}, &answer);
  buffer_free(&answer.text);
  free(path);
  free(safe_id);
}

void upload_drop_unfinished(site *site, lease *lease, const char *url) {
  const char *own_key = url_split(url).path.text + 1;
  char *prefix = url_encode(own_key, "");
  char *path = prefix ? text_format("/?prefix=%s&uploads=", prefix) : NULL;
  http_answer answer = {0};
  if (path)
    send_change(site, &(change){.method = "GET", .path = path}, &answer);
  /* Servers differ in the order of an upload's elements. */
  const char *keys = http_text(&answer), *ids = keys;
  char key[KEY_SIZE], id[ID_SIZE];
  while (xml_next(&keys, "Key", key, sizeof key) && xml_next(&ids, "UploadId", id, sizeof id))
    if (strcmp(key, own_key) == 0)
      drop(lease, url, id);
  buffer_free(&answer.text);
  free(path);
  free(prefix);
}
