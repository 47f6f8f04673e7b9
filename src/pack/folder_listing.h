#ifndef STOKER_PACK_FOLDER_LISTING_H
#define STOKER_PACK_FOLDER_LISTING_H

#include "pack/listing.h"
#include "pack/source.h"

/* Lists the folder at the request's path, following links. It names and leaves out loops and data
 * sets, leaves out the output, and doesn't enter litter. Close the listing even after a failure.
 * A file that goes away with its folder fails the run when it is read, and blames no image. */
stoker_status folder_list(const source_request *request, listing **listed, stoker_error *error);

#endif
