#ifndef STOKER_CODEC_STORED_H
#define STOKER_CODEC_STORED_H

#include "format/image_info.h"
#include "format/record_reader.h"

static inline bool codec_is_file(uint8_t codec) {
  return codec == CODEC_JPEG || codec == CODEC_PNG || codec == CODEC_WEBP;
}

/* Finds an image's DATA section, and checks that its codec is known here. */
static inline stoker_status find_image_data(record_reader *record, uint16_t field,
                                            const image_info *info, section *data,
                                            stoker_error *error) {
  if (info->codec > CODEC_WEBP)
    return FAIL(error, STOKER_ERROR_UNSUPPORTED,
                "the image has codec %d, which this version doesn't know. Upgrade Stoker",
                info->codec);
  if (info->codec == CODEC_NONE || !record_find_section(record, "DATA", field, data))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the record has no image");
  return STOKER_OK;
}

#endif
