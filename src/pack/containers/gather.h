/* Finds the files that a source's path stands for. */
#ifndef STOKER_PACK_CONTAINERS_GATHER_H
#define STOKER_PACK_CONTAINERS_GATHER_H

#include "pack/containers/volume.h"

/* Adds the request's file, the files in its folder and below, or those that match its pattern. */
stoker_status gather_files(shelf *files, stoker_error *error);

/* Adds to `companions` the files in the folder of the request's file or pattern that may hold the
 * labels or class names of `files`. */
stoker_status gather_companions(const shelf *files, shelf *companions, stoker_error *error);

#endif
