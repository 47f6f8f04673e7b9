/* The input of the targets that decode: a byte that draws the crop and the request, and a record
 * whose one field is an image. */
#ifndef STOKER_TESTS_FUZZ_IMAGE_RECORD_H
#define STOKER_TESTS_FUZZ_IMAGE_RECORD_H

#include "base/random.h"
#include "codec/decoder.h"
#include "fuzz.h"

enum { MOST_HALVINGS = 3 };

/* It must not move while it is open. */
typedef struct {
  byte_span bytes;
  record_reader reader;
  image_info info;
  random_stream random;
  int reduction; /* with which it is decoded, whatever the request says */
} image_record;

/* Mends the input, and opens it. False unless it has an image of a size that may be decoded. Free
 * the reader either way. */
bool image_record_open(image_record *record, uint8_t *input, size_t size);

/* All of the image, as it is decoded. */
rect image_record_whole(const image_record *record);

/* A rectangle of a bounded size, however large the image is. */
rect image_record_draw_crop(image_record *record);

typedef struct {
  stoker_status status;
  stoker_error error;
  int planes;
  byte_buffer pixels; /* interleaved. The caller frees them */
} decoded_crop;

decoded_crop image_record_decode(image_record *record, const pixel_request *request, rect crop);

/* Adds the record of this file, which is then freed. */
void add_record_seed(byte_buffer file, stoker_store how);

/* Adds records of tiles, of each sampling, and with the smallest and the largest values. */
void add_tiles_seeds(void);

#endif
