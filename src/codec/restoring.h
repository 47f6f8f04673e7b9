/* What restore.c asks of each codec that doesn't keep the file. Each appends to an empty `file`. */
#ifndef STOKER_CODEC_RESTORING_H
#define STOKER_CODEC_RESTORING_H

#include "format/image_info.h"
#include "format/record_reader.h"

/* `metadata` is the JMET or PMET section, or NULL if the record has none. */
stoker_status restore_jpeg(const section *data, section *metadata, const image_info *info,
                           byte_buffer *file, stoker_error *error);
stoker_status restore_png(const section *data, section *metadata, const image_info *info,
                          byte_buffer *file, stoker_error *error);

#endif
