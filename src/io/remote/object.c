#include "io/remote/object.h"

#include <inttypes.h>

#include "io/remote/fetch.h"

/* Most manifests come whole with the request that opens them. */
enum { PROBE_SIZE = 64 << 10 };

static const char *way_out(const remote_object *object) {
  return object->is_expected ? "Open the data set again, once it is wholly uploaded."
                             : "Try again, once it is wholly uploaded.";
}

static bool knows_version(remote_object *object, uint64_t version) {
  for (size_t i = 0; i < KNOWN_VERSIONS; i++)
    if (atomic_load(&object->versions[i]) == version)
      return true;
  return false;
}

static void learn_version(remote_object *object, uint64_t version) {
  unsigned count = atomic_fetch_add(&object->version_count, 1);
  atomic_store(&object->versions[count % KNOWN_VERSIONS], version);
}

static int check_size(const remote_object *object, const http_answer *answer) {
  if (answer->whole_size != SIZE_UNKNOWN && answer->whole_size != object->identity.size)
    return io_explain("it was replaced on the server, or truncated: it has %" PRIu64
                      " bytes there, and should have %" PRIu64 ". %s",
                      answer->whole_size, object->identity.size, way_out(object));
  if (!answer->received)
    return io_explain("it was replaced on the server by a shorter file. %s", way_out(object));
  return 0;
}

/* A new ETag is no harm if the same file was uploaded again, which its id shows. */
static int check_id(site *site, connection *connection, const remote_object *object) {
  uint64_t id = 0;
  for (size_t done = 0; object->is_expected && done < sizeof id;) {
    http_answer answer;
    int failure = fetch(site, connection, object->path, object->identity.id_at + done,
                        scatter_of((uint8_t *)&id + done, sizeof id - done), &answer);
    if (failure || (failure = check_size(object, &answer)))
      return failure;
    done += answer.received;
  }
  return object->is_expected && id == object->identity.id
             ? 0
             : io_explain("it was replaced on the server: it has changed since it was first "
                          "read. %s",
                          way_out(object));
}

static int check_version(site *site, connection *connection, remote_object *object,
                         uint64_t version) {
  uint64_t none = 0;
  if (!version || knows_version(object, version))
    return 0;
  if (atomic_compare_exchange_strong(&object->versions[0], &none, version)) {
    atomic_fetch_add(&object->version_count, 1);
    return 0;
  }
  int failure = none == version ? 0 : check_id(site, connection, object);
  if (!failure)
    learn_version(object, version);
  return failure;
}

int object_probe(site *site, connection *connection, remote_object *object, byte_buffer *start) {
  start->size = 0;
  if (buffer_reserve(start, PROBE_SIZE, NULL) != STOKER_OK)
    return ENOMEM;
  http_answer answer;
  int failure =
      fetch(site, connection, object->path, 0, scatter_of(start->data, PROBE_SIZE), &answer);
  if (failure)
    return failure;
  if (answer.status != HTTP_BAD_RANGE && answer.whole_size == SIZE_UNKNOWN)
    return io_explain("the server doesn't say how long it is. Use one that answers range requests "
                      "with a full Content-Range, or copy the data set here.");
  object->identity.size = answer.status == HTTP_BAD_RANGE ? 0 : answer.whole_size;
  start->size = MIN(answer.received, object->identity.size);
  return check_version(site, connection, object, answer.version);
}

int object_read(site *site, connection *connection, remote_object *object, uint64_t offset,
                scatter to) {
  /* What a broken answer brought is kept, and only the rest is asked for again. */
  for (size_t done = 0, size = scatter_size(&to); done < size;) {
    http_answer answer;
    int failure = fetch(site, connection, object->path, offset + done,
                        scatter_slice(&to, done, size - done), &answer);
    if (!failure)
      failure = check_size(object, &answer);
    if (!failure)
      failure = check_version(site, connection, object, answer.version);
    if (failure)
      return failure;
    done += answer.received;
  }
  return 0;
}
