/* Turns a stored image back into a file. */
#ifndef STOKER_CODEC_RESTORE_H
#define STOKER_CODEC_RESTORE_H

#include "format/image_info.h"
#include "format/record_reader.h"

/* Replaces the content of `file`: with the bytes that were kept, with a JPEG of the same
 * coefficients and metadata, or with a PNG of the same pixels and metadata. Messages give the
 * cause alone. */
stoker_status image_restore(record_reader *record, uint16_t field, const image_info *info,
                            byte_buffer *file, stoker_error *error);

/* The extension that suits that file, such as ".png", where it has another format than its source
 * had, as an array, a TIFF or a WebP that was shrunk. NULL if the source's name still suits it. */
const char *image_restored_extension(const image_info *info);

#endif
