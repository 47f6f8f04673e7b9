#ifndef STOKER_CODEC_SIGNATURE_H
#define STOKER_CODEC_SIGNATURE_H

#include "base/bytes.h"
#include "base/error.h"

/* Tells a file's SOURCE_ value from its first bytes. A format that has none is STOKER_ERROR_SOURCE,
 * with the format's name if it is known. */
stoker_status signature_identify(byte_span file, uint8_t *source, stoker_error *error);

#endif
