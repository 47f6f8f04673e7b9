/* Writes and commits the splits that a run of stoker_pack didn't find made. */
#ifndef STOKER_PACK_WRITING_H
#define STOKER_PACK_WRITING_H

#include "pack/packer.h"

stoker_status packer_write(packer *packer, stoker_error *error);

/* Call it however the run ended. After a failure, it tells of the shards that are kept. */
void packer_close_outputs(packer *packer, stoker_status status);

#endif
