/* The formats of records, each in a file of its own, and how each is told from a file's first
 * bytes. Those are HEAD_SIZE bytes of its content, or all if it has fewer. */
#ifndef STOKER_PACK_CONTAINERS_FORMATS_H
#define STOKER_PACK_CONTAINERS_FORMATS_H

#include <limits.h>

#include "pack/containers/collection.h"

enum { HEAD_SIZE = 32 << 10 };

extern const record_format bson_format, cifar_format, idx_format, tfrecord_format,
    webdataset_format;

bool bson_matches(byte_span head);
bool tfrecord_matches(byte_span head);

/* Both give KIND_UNKNOWN for what isn't theirs. */
volume_kind idx_kind(byte_span head);
volume_kind cifar_kind(const volume *volume, byte_span head);

/* The names that companions may have, by number from 0, and then false or NULL. An IDX file of
 * images has one of them, and CIFAR all. */
bool idx_labels_name(const volume *images, int number, char name[NAME_MAX + 1]);
const char *cifar_names_file(volume_kind kind, size_t number);

typedef enum {
  TAR_BARE,        /* most images are alone in their samples */
  TAR_PLAIN,       /* its names break the rules of a shard, as dog.1.jpg and dog.2.jpg do */
  TAR_ACCOMPANIED, /* most images have another member beside them */
  TAR_LABELLED     /* an image has a class beside it */
} tar_look;

/* Judges a tar by its first members. With `needs_class`, an image in a folder is not accompanied,
 * since pictures in class folders may have captions beside them. */
stoker_status webdataset_probe(const volume *tar, bool needs_class, tar_look *look,
                               stoker_error *error);

/* Says that an image's value is pixels of 8 bits, not a file. */
static inline void value_set_shape(stoker_value *image, int32_t height, int32_t width,
                                   int32_t channels) {
  image->height = height;
  image->width = width;
  image->channels = channels;
  image->bits = 8;
}

/* Whether a mask's file is a PNG of 16 bits, which its first MASK_HEAD_SIZE bytes say. */
enum { MASK_HEAD_SIZE = 25 };
static inline bool mask_is_deep(byte_span file) {
  return file.size >= MASK_HEAD_SIZE && memcmp(file.data, "\x89PNG", 4) == 0 &&
         file.data[MASK_HEAD_SIZE - 1] == 16;
}

static inline stoker_field mask_field(bool is_deep) {
  return (stoker_field){.name = "mask",
                        .type = STOKER_FIELD_MASK,
                        .dtype = is_deep ? STOKER_DTYPE_UINT16 : STOKER_DTYPE_UINT8};
}

#endif
