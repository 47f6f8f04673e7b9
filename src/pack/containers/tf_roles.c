#include "pack/containers/tf_roles.h"

#include <stdio.h>
#include <strings.h>

enum { MOST_NAMES = 12, LIST_SIZE = 600 };

/* The earlier name wins, but two labels are one too many. */
static const char *const USUAL_NAMES[ROLE_COUNT][MOST_NAMES] = {
    [ROLE_IMAGE] = {"image/encoded", "image", "image_raw", "img", "img_raw", "image_bytes", "jpeg"},
    [ROLE_LABEL] = {"image/class/label", "label", "labels", "target", "class", "class_id",
                    "image/label"},
    [ROLE_KEY] = {"image/filename", "filename", "file_name", "image_name", "id", "image_id",
                  "image/source_id", "key", "name"},
    [ROLE_MASK] = {"image/segmentation/class/encoded", "segmentation_mask", "mask"},
    [ROLE_HEIGHT] = {"image/height", "height", "rows"},
    [ROLE_WIDTH] = {"image/width", "width", "cols"}};

static bool is_named(const tf_feature *feature, const char *name) {
  return strlen(name) == feature->name.size &&
         memcmp(name, feature->name.data, feature->name.size) == 0;
}

bool bytes_are_picture(byte_span file) {
  return file.size > 4 &&
         (memcmp(file.data, "\xFF\xD8\xFF", 3) == 0 || memcmp(file.data, "\x89PNG", 4) == 0);
}

static void note_feature(void *context, const tf_feature *feature) {
  tf_roles *roles = context;
  char name[FEATURE_NAME_SIZE];
  snprintf(name, sizeof name, "%.*s", (int)MIN(feature->name.size, sizeof name),
           feature->name.data);
  size_t at = 0;
  while (at < roles->count && strcmp(roles->features[at].name, name) < 0)
    at++;
  /* In order of name, since a writer's order is arbitrary. */
  if (roles->count == MOST_FEATURES ||
      (at < roles->count && strcmp(roles->features[at].name, name) == 0))
    return;
  memmove(&roles->features[at + 1], &roles->features[at],
          (roles->count++ - at) * sizeof *roles->features);
  memcpy(roles->features[at].name, name, sizeof name);
  roles->features[at].kind = feature->kind;
  roles->features[at].is_picture = bytes_are_picture(feature->bytes);
}

bool tf_roles_note(tf_roles *roles, byte_span example) {
  return tf_example_visit(example, note_feature, roles);
}

typedef struct {
  const tf_roles *roles;
  tf_sample *sample;
} reading;

static void keep_feature(void *context, const tf_feature *feature) {
  const reading *reading = context;
  for (tf_role role = 0; role < ROLE_COUNT; role++)
    if (reading->roles->names[role] && is_named(feature, reading->roles->names[role]))
      reading->sample->of[role] = *feature;
}

bool tf_roles_read(const tf_roles *roles, byte_span example, tf_sample *sample) {
  *sample = (tf_sample){0};
  return tf_example_visit(example, keep_feature, &(reading){roles, sample});
}

/* ---- Choosing ---- */

static bool has_role(const tf_roles *roles, size_t feature) {
  for (tf_role role = 0; role < ROLE_COUNT; role++)
    if (roles->names[role] == roles->features[feature].name)
      return true;
  return false;
}

static bool suits(const tf_roles *roles, size_t feature, tf_role role) {
  feature_kind kind = roles->features[feature].kind;
  bool is_picture = roles->features[feature].is_picture;
  switch (role) {
  case ROLE_IMAGE:
    return kind == FEATURE_BYTES;
  case ROLE_MASK:
    return is_picture;
  case ROLE_LABEL:
    return !is_picture;
  case ROLE_KEY:
    return !is_picture && kind != FEATURE_FLOAT;
  default:
    return kind == FEATURE_INT64;
  }
}

/* Gives the role to the first of these names that suits it, and says how many do. */
static size_t choose(tf_roles *roles, tf_role role, const char *const *names, size_t name_count) {
  size_t found = 0;
  for (size_t name = 0; name < name_count && names[name]; name++)
    for (size_t i = 0; i < roles->count; i++)
      if (strcasecmp(roles->features[i].name, names[name]) == 0 && suits(roles, i, role) &&
          !has_role(roles, i) && !found++)
        roles->names[role] = roles->features[i].name;
  return found;
}

static size_t choose_only_picture(tf_roles *roles) {
  size_t found = 0;
  for (size_t i = 0; i < roles->count; i++)
    if (roles->features[i].is_picture && !has_role(roles, i) && !found++)
      roles->names[ROLE_IMAGE] = roles->features[i].name;
  return found;
}

static void list_features(const tf_roles *roles, bool only_left_over, char list[LIST_SIZE]) {
  static const char *const KINDS[] = {"empty", "bytes", "float", "int64"};
  size_t size = 0;
  list[0] = '\0';
  for (size_t i = 0; i < roles->count && size < LIST_SIZE; i++)
    if (!only_left_over || !has_role(roles, i))
      size += snprintf(list + size, LIST_SIZE - size, "%s%s (%s)", size ? ", " : "",
                       roles->features[i].name, KINDS[roles->features[i].kind]);
}

static stoker_status cannot_tell(const tf_roles *roles, const source_request *request,
                                 const char *what, const char *way_out, stoker_error *error) {
  char list[LIST_SIZE];
  list_features(roles, false, list);
  error_write(error, ": can't tell which feature is %s. %s The features are: %s", what, way_out,
              *list ? list : "none");
  error_prepend(error, "%s", request->path);
  return STOKER_ERROR_SOURCE;
}

stoker_status tf_roles_choose(tf_roles *roles, const source_request *request, stoker_error *error) {
  const stoker_pack_options *options = request->options;
  if (options->label_column_count > 1 ||
      (options->label_column_count && !choose(roles, ROLE_LABEL, options->label_columns, 1)))
    return cannot_tell(roles, request, "the label", "--label-column must name one of them.", error);
  if (options->file_column && !choose(roles, ROLE_KEY, &options->file_column, 1))
    return cannot_tell(roles, request, "the key", "--file-column must name one of them.", error);
  for (tf_role role = 0; role < ROLE_COUNT; role++)
    if (!roles->names[role] && choose(roles, role, USUAL_NAMES[role], MOST_NAMES) > 1 &&
        role == ROLE_LABEL)
      return cannot_tell(roles, request, "the label", "Name it with --label-column.", error);
  if (!roles->names[ROLE_IMAGE] && choose_only_picture(roles) != 1)
    return cannot_tell(roles, request, "the image",
                       "Read the records with TensorFlow, and add them to a stoker.Writer.", error);

  char list[LIST_SIZE];
  list_features(roles, true, list);
  if (*list)
    report_warning(request->reporter, "%s: %s: %s", request->path,
                   roles->names[ROLE_LABEL]
                       ? "these features are not packed"
                       : "no feature has a label's name, so the images have no class. To use one "
                         "of these, name it with --label-column",
                   list);
  return STOKER_OK;
}
