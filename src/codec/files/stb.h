/* stb_image, for the pixels of BMPs and GIFs. It misreads some valid headers and trusts bad ones,
 * so it only ever sees a plain one that its caller wrote. */
#ifndef STOKER_CODEC_FILES_STB_H
#define STOKER_CODEC_FILES_STB_H

#include "base/bytes.h"
#include "base/error.h"

/* Decodes the file that is `header` and then `body`, into dense pixels of this many channels, which
 * the caller frees. `name` is the format's. */
stoker_status stb_decode(byte_span header, byte_span body, int channels, const char *name,
                         uint8_t **pixels, stoker_error *error);

#endif
