/* The sources that aren't plain folders: archives, and files of records. */
#ifndef STOKER_PACK_CONTAINERS_CONTAINERS_H
#define STOKER_PACK_CONTAINERS_CONTAINERS_H

#include "pack/listing.h"
#include "pack/source.h"

/* The request's path is a file, a folder with no images, or a pattern. Gives the listing of an
 * archive, or adds sources, or does neither if the path is nothing that is known here. The caller
 * frees both, the sources also after a failure. */
stoker_status container_open(const source_request *request, source_set *sources, listing **archive,
                             stoker_error *error);

#endif
