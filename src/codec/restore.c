#include "codec/restore.h"

#include "codec/restoring.h"
#include "codec/stored.h"

stoker_status image_restore(record_reader *record, uint16_t field, const image_info *info,
                            byte_buffer *file, stoker_error *error) {
  section data, metadata;
  TRY(find_image_data(record, field, info, &data, error));
  if (codec_is_file(info->codec))
    return section_join_chunks(&data, file, error);
  if (!image_size_is_valid(info->width, info->height))
    return FAIL(error, STOKER_ERROR_CORRUPT, "an image can't be %ux%u", info->width, info->height);
  bool is_jpeg = info->codec == CODEC_TILES;
  bool found = record_find_section(record, is_jpeg ? "JMET" : "PMET", field, &metadata);
  file->size = 0;
  return (is_jpeg ? restore_jpeg : restore_png)(&data, found ? &metadata : NULL, info, file, error);
}

const char *image_restored_extension(const image_info *info) {
  if (info->codec == CODEC_TILES || info->codec == CODEC_JPEG)
    return info->source == SOURCE_JPEG ? NULL : ".jpg";
  if (info->codec == CODEC_WEBP)
    return info->source == SOURCE_WEBP ? NULL : ".webp";
  return info->source == SOURCE_PNG ? NULL : ".png";
}
