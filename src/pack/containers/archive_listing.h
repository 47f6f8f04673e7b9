/* The files in zips and tars, as a listing that many threads read at once. */
#ifndef STOKER_PACK_CONTAINERS_ARCHIVE_LISTING_H
#define STOKER_PACK_CONTAINERS_ARCHIVE_LISTING_H

#include "pack/containers/volume.h"
#include "pack/listing.h"

/* Takes over a shelf of archives, and leaves it empty. Each of several is a folder, named as the
 * archive is without its extension. A KIND_TABLE among them is listed as a file. */
stoker_status archive_list(shelf *archives, listing **listed, stoker_error *error);

bool archive_has_images(const listing *listed);

/* Puts the files on the empty `members`, which may outlive the listing. */
stoker_status archive_shelve(listing *listed, shelf *members, stoker_error *error);

/* The length of an archive's name without an extension such as ".tar.gz". */
size_t archive_stem_size(const char *name);

#endif
