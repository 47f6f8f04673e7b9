/* How S3 names a key's URL, and the little XML that it answers with. */
#ifndef STOKER_IO_REMOTE_S3_H
#define STOKER_IO_REMOTE_S3_H

#include <stdbool.h>

#include "io/url.h"

/* By default AWS has the bucket in the host name, and other servers have it in the path. */
typedef enum { S3_STYLE_DEFAULT, S3_STYLE_PATH, S3_STYLE_VIRTUAL } s3_style;

typedef struct {
  text_span bucket;
  s3_style style;
  const char *region, *endpoint; /* a NULL endpoint is AWS's */
} s3_place;

/* `path` is "/" and the encoded key, and perhaps a query. The caller frees the result, which is
 * NULL if memory runs out. */
char *s3_url(const s3_place *place, const char *path);

/* That `path`, for the object at an s3:// URL. `query` is encoded, and may be empty. As above for
 * the result. */
char *s3_path(const char *url, const char *query);

/* The query that lists one folder, from `token` on, which may be NULL. `prefix` is empty or ends
 * with "/". As above for the result. */
char *s3_listing_query(const char *prefix, const char *token);

/* The same for all keys that start with any `prefix`. It asks for them percent-encoded. */
char *s3_deep_listing_query(const char *prefix, const char *token);

/* Finds the next element of this name from `*xml` on, and moves `*xml` past it. Its content is put
 * in `text`, unescaped and cut to fit. False if there is none. */
bool xml_next(const char **xml, const char *name, char *text, size_t size);

#endif
