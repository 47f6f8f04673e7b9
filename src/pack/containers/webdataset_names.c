#include "pack/containers/webdataset_names.h"

#include <strings.h>

#include "pack/containers/formats.h"
#include "pack/containers/tar.h"
#include "pack/file_names.h"

enum { PROBED_MEMBERS = 64 };

const char *extension_of(const archive_member *member) {
  const char *slash = strrchr(member->path, '/'), *name = slash ? slash + 1 : member->path;
  const char *dot = strchr(name, '.');
  return dot && member->type != MEMBER_FOLDER && !path_is_litter(member->path) ? dot + 1 : NULL;
}

bool take_key(const archive_member *member, char key[STOKER_KEY_SIZE]) {
  const char *path = path_without_dots(member->path);
  size_t size = MIN(extension_of(member) - 1 - path, STOKER_KEY_SIZE - 1);
  if (strncmp(key, path, size) == 0 && !key[size])
    return false;
  memcpy(key, path, size);
  key[size] = '\0';
  return true;
}

static bool is_among(const char *word, const char *const *words) {
  while (*words && strcasecmp(word, *words) != 0)
    words++;
  return *words;
}

part_role role_of(const char *extension) {
  if (is_among(extension, (const char *[]){"cls", "cls.txt", "class", "label", NULL}))
    return PART_CLASS;
  if (is_among(extension, (const char *[]){"image", "img", NULL}))
    return PART_IMAGE;
  if (!name_claims_image(extension - 1))
    return strcasecmp(extension, "mask") == 0 ? PART_MASK : PART_EXTRA;
  static const char *const MASK_WORDS[] = {"mask", "seg", "label", "annot"};
  for (size_t i = 0; i < COUNT_OF(MASK_WORDS); i++)
    if (strcasestr(extension, MASK_WORDS[i]))
      return PART_MASK;
  static const char *const OTHER_WORDS[] = {"depth", "normal", "output", "target", "thumb"};
  for (size_t i = 0; i < COUNT_OF(OTHER_WORDS); i++)
    if (strcasestr(extension, OTHER_WORDS[i]))
      return PART_EXTRA;
  return PART_IMAGE;
}

stoker_field_type extra_type(const char *extension) {
  const char *last = strrchr(extension - 1, '.') + 1;
  if (is_among(last, (const char *[]){"txt", "text", "caption", "json", "xml", "csv", NULL}))
    return STOKER_FIELD_TEXT;
  return strcasecmp(last, "npy") == 0 ? STOKER_FIELD_ARRAY : STOKER_FIELD_BYTES;
}

bool is_reserved_name(const char *extension) {
  return is_among(extension, (const char *[]){"image", "label", "mask", "index", "valid", NULL});
}

/* ---- Recognising ---- */

typedef struct {
  bool needs_class, has_image, has_class, has_other, is_webdataset;
  int members;
  char key[STOKER_KEY_SIZE];
} probe;

static stoker_status probe_member(void *context, const archive_member *member,
                                  stoker_error *error) {
  (void)error;
  probe *probe = context;
  const char *extension = extension_of(member);
  if (!extension)
    return STOKER_OK;
  if (take_key(member, probe->key))
    probe->has_image = probe->has_class = probe->has_other = false;
  part_role role = role_of(extension);
  probe->has_image |= role == PART_IMAGE;
  probe->has_class |= role == PART_CLASS;
  probe->has_other |= role != PART_IMAGE && !(probe->needs_class && strchr(probe->key, '/'));
  probe->is_webdataset = probe->has_image && (probe->has_class || probe->has_other);
  return probe->is_webdataset || ++probe->members == PROBED_MEMBERS ? STOKER_END : STOKER_OK;
}

stoker_status webdataset_probe(const volume *tar, bool needs_class, bool *is_webdataset,
                               stoker_error *error) {
  probe probe = {.needs_class = needs_class};
  TRY(tar_visit(tar, NULL, probe_member, &probe, error));
  *is_webdataset = probe.is_webdataset;
  return STOKER_OK;
}
