/* Makes tiny containers in memory. A failure fails the test. Free them with buffer_free. */
#ifndef STOKER_TESTS_MADE_CONTAINERS_H
#define STOKER_TESTS_MADE_CONTAINERS_H

#include "base/buffer.h"

#define TEXT(text)                                                                                 \
  { (const uint8_t *)(text), sizeof(text) - 1 }
#define SPAN(text) ((byte_span)TEXT(text))

/* Two features: "image", the bytes "picture", and "label", the integers 3 and 300. */
#define EXAMPLE                                                                                    \
  "\x0A\x28\x0A\x14\x0A\x05image\x12\x0B\x0A\x09\x0A\x07picture"                                   \
  "\x0A\x10\x0A\x05label\x12\x07\x1A\x05\x0A\x03\x03\xAC\x02"
#define NPY                                                                                        \
  "\x93NUMPY\x01\x00\x3A\x00{'descr': '<u2', 'fortran_order': False, 'shape': (1, 2)}\nabcd"

enum { ITEMS = 2, FILE_ROOM = 16384 };

/* A list of them ends with one that has no name. */
typedef struct {
  const char *name;
  byte_span bytes;
  const char *link_target; /* of a hard link */
} made_member;

/* Both have ITEMS images. The second is a WebDataset shard. */
extern const made_member PICTURES[], SHARD[];

/* The extension chooses the format, and the options are libarchive's. */
byte_buffer make_archive(const char *extension, const char *options, const made_member *members);

/* Each has ITEMS records. */
byte_buffer make_tfrecords(byte_span example);
byte_buffer make_bson(void);
byte_buffer make_idx(void);
byte_buffer make_cifar(void);

/* The checksum that follows these bytes in a TFRecord file. */
uint32_t tfrecord_checksum(byte_span bytes);

#endif
