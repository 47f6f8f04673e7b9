/* Reads through the cache. It keeps what was asked for, to the nearest 512 bytes, so any order of
 * reading fetches each byte about once. Whatever goes wrong with it, the bytes are fetched instead.
 */
#ifndef STOKER_IO_CACHE_CACHE_H
#define STOKER_IO_CACHE_CACHE_H

#include "io/cache/folder.h"
#include "io/scatter.h"

/* Fills `to` from the real file. Gives 0 or a table's failure. */
typedef int cache_source(void *context, uint64_t offset, scatter to);

/* The range is not empty, and ends within the file. Calls `source` at most once, and fails only if
 * that does. Of those who want the same bytes at once, one fetches them and the others wait. */
int cache_read(cache_folder *folder, io_identity identity, uint64_t offset, void *to, size_t size,
               cache_source *source, void *context);

#endif
