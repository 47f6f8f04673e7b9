/* The record of one image and its class, with the fields of schema_for_folder. */
#ifndef STOKER_PACK_IMAGE_RECORD_H
#define STOKER_PACK_IMAGE_RECORD_H

#include "codec/encoder.h"

typedef struct {
  const char *key;
  byte_span file;
  int64_t label;
} labelled_image;

/* Replaces the builder's record. Messages give the cause alone. */
stoker_status image_record_build(image_encoder *encoder, const labelled_image *image,
                                 stoker_store how, record_builder *record, stoker_error *error);

#endif
