/* Encodes the images and masks of records, and first shrinks those that are larger than allowed.
 * A shrinker keeps its memory from one image to the next, and each thread needs its own. The calls
 * fail as those of codec/encoder.h do. */
#ifndef STOKER_PACK_SHRINK_H
#define STOKER_PACK_SHRINK_H

#include "codec/encoder.h"

enum { DEFAULT_QUALITY = 90 };

typedef struct {
  stoker_store store;
  int32_t max_side; /* 0: nothing is shrunk */
  int32_t quality;  /* 1 to 100, or 0 for the default */
} shrink_options;

/* An image's column, and the one that it would have had at its full size. */
typedef struct {
  image_info stored, original;
  uint16_t peak; /* the largest stored sample, other than alpha, at 16 bits. Else 0 */
} shrunk_image;

typedef struct shrinker shrinker;

/* NULL if memory runs out. */
shrinker *shrinker_create(const shrink_options *options);
void shrinker_destroy(shrinker *shrinker);

/* About the most memory that adding the value will take. */
size_t shrink_memory(const shrink_options *options, const stoker_value *value, bool is_mask);

/* Adds the image's sections to `record`. */
stoker_status shrinker_add_image(shrinker *shrinker, const stoker_value *value,
                                 record_builder *record, uint16_t field, shrunk_image *image,
                                 stoker_error *error);

/* Adds the sections of a mask for `image`, which is NULL if the record has none. A mask that hasn't
 * the image's original size gives STOKER_ERROR_SOURCE, with both sizes. */
stoker_status shrinker_add_mask(shrinker *shrinker, const stoker_value *value,
                                const shrunk_image *image, record_builder *record, uint16_t field,
                                image_info *info, stoker_error *error);

#endif
