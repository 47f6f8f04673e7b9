/* Lists a folder on S3. */
#ifndef STOKER_IO_REMOTE_LISTING_H
#define STOKER_IO_REMOTE_LISTING_H

#include "io/remote/site.h"

/* As io_table's `list`, for the folder `name` of the site, which is empty for the site itself.
 * `visit` may use the table. */
int list_folder(site *site, const char *name, int (*visit)(void *context, const char *name),
                void *context);

typedef int object_visitor(void *context, const char *key, uint64_t size);

/* The same for each object in the site's bucket whose key starts with `prefix`, however deep. */
int list_objects(site *site, const char *prefix, object_visitor *visit, void *context);

#endif
