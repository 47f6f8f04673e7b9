#include "pack/image_record.h"

#include "format/schema.h"

stoker_status image_record_build(image_encoder *encoder, const labelled_image *image,
                                 stoker_store how, record_builder *record, stoker_error *error) {
  image_info info;
  TRY(record_begin(record, image->key, sizeof info + sizeof image->label, error));
  TRY(image_encode(encoder, image->file, how, record, FOLDER_IMAGE_FIELD, &info, error));
  memcpy(record_columns(record), &info, sizeof info);
  store_u64(record_columns(record) + sizeof info, image->label);
  return STOKER_OK;
}
