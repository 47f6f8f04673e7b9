#include "pack/file_names.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/bytes.h"

static const char *const LITTER[] = {"__MACOSX",     "__pycache__", "@eaDir",
                                     "$RECYCLE.BIN", "lost+found",  "System Volume Information",
                                     "Thumbs.db",    "ehthumbs.db", "desktop.ini",
                                     "Icon\r"};

static const char *const IMAGE_EXTENSIONS[] = {
    "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "tif",  "tiff", "bmp", "gif",
    "ppm", "pgm",  "pbm", "pnm",  "pam", "heic", "heif", "avif", "jxl",  "jp2", "j2k",
    "exr", "tga",  "psd", "dcm",  "dng", "cr2",  "cr3",  "nef",  "arw",  "mpo"};

static bool is_among(const char *text, const char *const *list, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strcasecmp(text, list[i]) == 0)
      return true;
  return false;
}

bool name_is_litter(const char *name) {
  return name[0] == '.' || is_among(name, LITTER, COUNT_OF(LITTER));
}

bool name_claims_image(const char *name) {
  const char *dot = strrchr(name, '.');
  return dot && is_among(dot + 1, IMAGE_EXTENSIONS, COUNT_OF(IMAGE_EXTENSIONS));
}

bool name_suggests_image(const char *path) {
  const char *slash = strrchr(path, '/');
  char name[NAME_MAX + 1];
  snprintf(name, sizeof name, "%s", slash ? slash + 1 : path);
  name[strcspn(name, "?#&")] = '\0';
  return name_claims_image(path) || name_claims_image(name);
}

bool name_claims_container(const char *name) {
  static const char *const EXTENSIONS[] = {"zip", "tar",  "tgz",   "gz",       "bz2",      "xz",
                                           "zst", "bson", "tfrec", "tfrecord", "tfrecords"};
  const char *dot = strrchr(name, '.');
  return dot && is_among(dot + 1, EXTENSIONS, COUNT_OF(EXTENSIONS));
}

size_t stem_length(const char *name) {
  return name_claims_image(name) ? (size_t)(strrchr(name, '.') - name) : strlen(name);
}

static split_kind split_of_word(const char *word, size_t length) {
  static const struct {
    const char *word;
    split_kind kind;
  } WORDS[] = {
      {"train", SPLIT_TRAIN},      {"training", SPLIT_TRAIN},        {"val", SPLIT_VALIDATION},
      {"valid", SPLIT_VALIDATION}, {"validation", SPLIT_VALIDATION}, {"dev", SPLIT_VALIDATION},
      {"test", SPLIT_TEST},        {"testing", SPLIT_TEST},          {"pred", SPLIT_TEST},
      {"predict", SPLIT_TEST}};
  for (size_t i = 0; i < COUNT_OF(WORDS); i++)
    if (strlen(WORDS[i].word) == length && strncasecmp(word, WORDS[i].word, length) == 0)
      return WORDS[i].kind;
  return SPLIT_NONE;
}

split_kind split_named(const char *name) {
  return split_of_word(name, strlen(name));
}

static bool is_lower(char letter) {
  return letter >= 'a' && letter <= 'z';
}

/* A word ends with its letters, or where a capital follows a small one. */
static size_t word_length(const char *text) {
  size_t length = 0;
  while (is_lower(ascii_lower(text[length])) &&
         (length == 0 || is_lower(text[length]) || !is_lower(text[length - 1])))
    length++;
  return length;
}

split_kind split_mentioned(const char *name) {
  static const char *const ENDINGS[] = {"", "set", "data", "images"};
  for (size_t length; *name; name += MAX(length, 1)) {
    length = word_length(name);
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
      size_t ending = strlen(ENDINGS[i]);
      bool has_ending =
          length > ending && strncasecmp(name + length - ending, ENDINGS[i], ending) == 0;
      if (has_ending && split_of_word(name, length - ending))
        return split_of_word(name, length - ending);
    }
  }
  return SPLIT_NONE;
}
