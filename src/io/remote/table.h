/* The table for s3://, http:// and https:// URLs. */
#ifndef STOKER_IO_REMOTE_TABLE_H
#define STOKER_IO_REMOTE_TABLE_H

#include "io/io.h"
#include "io/remote/site.h"

/* Its paths begin with `name`, which is url_public_name(url). Messages give the cause alone. */
stoker_status remote_table_create(const char *url, const char *name,
                                  const stoker_dataset_options *options, const io_table **io,
                                  stoker_error *error);

/* Makes all reads go to the server. Call it before the table is used. */
void remote_table_drop_cache(const io_table *io);

/* Valid as long as the table. */
site *remote_table_site(const io_table *io);

#endif
