/* The table that writes to an s3:// URL. One thread at a time may use it. It differs from a disk:
 *
 * - But for `put`, it changes only a folder whose lock it holds. Closing the lock removes it.
 * - A new file waits in a local one, and can be renamed for nothing. It can't be read or listed
 *   until sync_directory has uploaded it. Files are uploaded in the order in which they got their
 *   names, and replace any that have those.
 * - Of the uploaded files, only the last can be renamed. The server then copies it, unless it has
 *   been removed or replaced since. So whoever takes a lock over can stop that, by removing it.
 * - A change that failed may still take effect. So after a failure of the server's, or ECANCELED,
 *   all that asks the server fails in the same way.
 * - Folders need no making, and a missing one is empty. */
#ifndef STOKER_IO_REMOTE_BUCKET_H
#define STOKER_IO_REMOTE_BUCKET_H

#include "io/io.h"

/* Its paths begin with `url`, which holds no secret if this succeeds. Messages give the cause
 * alone. */
stoker_status bucket_table_create(const char *url, const io_table **io, stoker_error *error);

#endif
