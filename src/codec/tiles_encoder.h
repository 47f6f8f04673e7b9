#ifndef STOKER_CODEC_TILES_ENCODER_H
#define STOKER_CODEC_TILES_ENCODER_H

#include "codec/encoding.h"
#include "codec/tiles_layout.h"

/* Adds the DATA section of a started JPEG, reading it band by band while encoding_goes_on. A block
 * out of range ends that. */
stoker_status tiles_encode(jpeg_reader *reader, const tiles_layout *layout, const encoding *job,
                           stoker_error *error);

#endif
