/* Tells what kind of file a volume is, and how it is compressed, from its content. */
#ifndef STOKER_PACK_CONTAINERS_RECOGNISE_H
#define STOKER_PACK_CONTAINERS_RECOGNISE_H

#include "pack/containers/volume.h"

/* Sets each volume's `kind` and `packing`. One whose start is damaged gets the kind that its name
 * suggests, so that it is reported and not passed over. Every tar is KIND_TAR. */
stoker_status recognise_all(shelf *files, stoker_error *error);

#endif
