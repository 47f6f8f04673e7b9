/* The cache's folder: one file for each shard, named by its content's id, and a ledger of the room
 * that they take. Any number of threads and processes may use it at once. Other files in the folder
 * are neither counted nor removed.
 *
 * When it is full, files go that nobody has used since it was opened, oldest first, but never those
 * that are expected. Failing that, nothing more is let in. Epochs read in cycles, where making room
 * would drop each record just before it is needed again. */
#ifndef STOKER_IO_CACHE_FOLDER_H
#define STOKER_IO_CACHE_FOLDER_H

#include "io/io.h"

typedef struct cache_folder cache_folder;

/* Makes the folder if need be, and trims it to `limit`. 0 is half of the room that it could have.
 */
stoker_status cache_folder_open(const char *path, uint64_t limit, cache_folder **opened,
                                stoker_error *error);
void cache_folder_close(cache_folder *folder);

/* Before threads share it. Gives 0 or ENOMEM. */
int cache_folder_expect(cache_folder *folder, io_identity identity);

/* A descriptor for reading and writing, or -1. Only who holds the ledger may `create`. */
int cache_folder_file(const cache_folder *folder, io_identity identity, bool create);

void cache_folder_remove(cache_folder *folder, io_identity identity);

/* Whoever makes a file longer holds the ledger, and has charged it first. So a kill can leave the
 * count too high, which the next full count mends, but never too low. */
typedef struct {
  cache_folder *folder;
  int descriptor;
  uint64_t used;
} cache_ledger;

/* False if it can't be had, or if the folder was lately found full. */
bool ledger_take(cache_folder *folder, cache_ledger *ledger);
bool ledger_charge(cache_ledger *ledger, uint64_t size);
void ledger_drop(cache_ledger *ledger);

/* Takes the lock on a range for this descriptor alone. False if that takes too long, since its
 * holder may be stopped. */
bool cache_lock(int descriptor, uint64_t offset, uint64_t size);

/* Closes it, and frees its locks even if a forked child has a copy. */
void cache_unlock_and_close(int descriptor);

#endif
