/* Reads the protocol buffer tf.train.Example in place. Each function that gives a bool gives false
 * if the bytes are not such a message. */
#ifndef STOKER_PACK_CONTAINERS_TF_EXAMPLE_H
#define STOKER_PACK_CONTAINERS_TF_EXAMPLE_H

#include <stdbool.h>

#include "base/bytes.h"

/* These are the field numbers in tf.train.Feature. */
typedef enum { FEATURE_EMPTY, FEATURE_BYTES, FEATURE_FLOAT, FEATURE_INT64 } feature_kind;

typedef struct {
  byte_span name;
  feature_kind kind;
  size_t count;    /* of values */
  byte_span bytes; /* the first value, of FEATURE_BYTES */
  int64_t number;  /* the first value, of FEATURE_INT64 */
  byte_span list;  /* the encoded values */
} tf_feature;

bool tf_example_visit(byte_span example, void (*visit)(void *context, const tf_feature *feature),
                      void *context);

/* Writes the `count` values of a feature, as float or int64_t. */
void tf_feature_numbers(const tf_feature *feature, void *to);

#endif
