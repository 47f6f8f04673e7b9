/* Asks the servers which files a run's URLs stand for, on the caller's thread. */
#ifndef STOKER_PACK_REMOTE_SEARCH_H
#define STOKER_PACK_REMOTE_SEARCH_H

#include "pack/remote_files.h"

/* If `*path` is a URL, adds its file, all in its folder, all that match its pattern, or the
 * archive that it leads into, and replaces it by its name, which lasts as long as `files` does.
 * Fails if there is nothing there. `path` may point to NULL. */
stoker_status remote_search_url(remote_files *files, const char **path, stoker_error *error);

/* Adds the file of this name, in the folder of `neighbour`, if the server has it. */
stoker_status remote_search_beside(remote_files *files, const remote_file *neighbour,
                                   const char *name, stoker_error *error);

#endif
