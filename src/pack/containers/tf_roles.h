/* Works out which features of tf.train.Examples are the image, its label and so on. */
#ifndef STOKER_PACK_CONTAINERS_TF_ROLES_H
#define STOKER_PACK_CONTAINERS_TF_ROLES_H

#include "pack/containers/tf_example.h"
#include "pack/containers/volume.h"

typedef enum {
  ROLE_IMAGE,
  ROLE_LABEL,
  ROLE_KEY,
  ROLE_MASK,
  ROLE_HEIGHT,
  ROLE_WIDTH,
  ROLE_COUNT
} tf_role;

enum { MOST_FEATURES = 64, FEATURE_NAME_SIZE = 128 };

/* The features of the first record of each file. All zeros is none. */
typedef struct {
  struct {
    char name[FEATURE_NAME_SIZE];
    feature_kind kind;
    bool is_picture;
  } features[MOST_FEATURES];
  size_t count;
  const char *names[ROLE_COUNT]; /* once they are chosen. NULL for a role that nothing has */
} tf_roles;

/* The features of a record by role. One that it lacks has a count of 0. */
typedef struct {
  tf_feature of[ROLE_COUNT];
} tf_sample;

/* Whether they start as a JPEG or a PNG does. */
bool bytes_are_picture(byte_span file);

/* Both give false if the bytes are no example. */
bool tf_roles_note(tf_roles *roles, byte_span example);
bool tf_roles_read(const tf_roles *roles, byte_span example, tf_sample *sample);

/* Warns of the features that are left over, or fails with a list of them all. */
stoker_status tf_roles_choose(tf_roles *roles, const source_request *request, stoker_error *error);

#endif
