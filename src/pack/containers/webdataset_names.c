#include "pack/containers/webdataset_names.h"

#include <ctype.h>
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
  size_t images, accompanied; /* samples that have an image, and those with more */
  bool needs_class, is_labelled, is_plain;
  int members;
  char key[STOKER_KEY_SIZE];
  bool has_role[PART_EXTRA + 1]; /* in this sample, so far */
} probe;

static void end_sample(probe *probe) {
  const bool *has = probe->has_role;
  probe->is_labelled |= has[PART_IMAGE] && has[PART_CLASS];
  probe->images += has[PART_IMAGE];
  probe->accompanied += has[PART_IMAGE] && (has[PART_MASK] || has[PART_EXTRA]);
  memset(probe->has_role, 0, sizeof probe->has_role);
}

static stoker_status probe_member(void *context, const archive_member *member,
                                  stoker_error *error) {
  (void)error;
  probe *probe = context;
  const char *extension = extension_of(member);
  if (!extension)
    return STOKER_OK;
  if (take_key(member, probe->key))
    end_sample(probe);
  part_role role = role_of(extension);
  /* A number after the first dot is part of a name: "cat.0.jpg", "shot 10.32.07.png". */
  bool has_dotted_name = name_claims_image(extension) && isdigit((unsigned char)*extension);
  probe->is_plain |= has_dotted_name || (role == PART_IMAGE && probe->has_role[PART_IMAGE]);
  if (role == PART_IMAGE || role == PART_CLASS || !probe->needs_class || !strchr(probe->key, '/'))
    probe->has_role[role] = true;
  return probe->is_labelled || ++probe->members == PROBED_MEMBERS ? STOKER_END : STOKER_OK;
}

stoker_status webdataset_probe(const volume *tar, bool needs_class, tar_look *look,
                               stoker_error *error) {
  probe probe = {.needs_class = needs_class};
  TRY(tar_visit(tar, NULL, probe_member, &probe, error));
  end_sample(&probe);
  if (probe.is_labelled)
    *look = TAR_LABELLED;
  else if (probe.is_plain)
    *look = TAR_PLAIN;
  else
    *look = 2 * probe.accompanied > probe.images ? TAR_ACCOMPANIED : TAR_BARE;
  return STOKER_OK;
}
