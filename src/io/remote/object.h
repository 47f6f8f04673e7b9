/* One file on a site, which is read by ranges and must stay the same meanwhile. Any number of
 * threads may read it at once. What gives an int gives 0 or a table's failure. */
#ifndef STOKER_IO_REMOTE_OBJECT_H
#define STOKER_IO_REMOTE_OBJECT_H

#include "io/io.h"
#include "io/remote/site.h"

/* The servers behind one name may each have their own ETag for it. */
enum { KNOWN_VERSIONS = 4 };

typedef struct {
  char *path; /* site_path's */
  bool is_expected;
  io_identity identity; /* only its size, unless it is expected */
  _Atomic uint64_t versions[KNOWN_VERSIONS];
  atomic_uint version_count;
} remote_object;

/* For one that is not expected: learns its size, and replaces `start` by its first bytes. */
int object_probe(site *site, connection *connection, remote_object *object, byte_buffer *start);

/* Fills `to`, which must end within the object. */
int object_read(site *site, connection *connection, remote_object *object, uint64_t offset,
                scatter to);

#endif
