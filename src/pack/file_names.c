#include "pack/file_names.h"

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
      {"test", SPLIT_TEST},        {"testing", SPLIT_TEST}};
  for (size_t i = 0; i < COUNT_OF(WORDS); i++)
    if (strlen(WORDS[i].word) == length && strncasecmp(word, WORDS[i].word, length) == 0)
      return WORDS[i].kind;
  return SPLIT_NONE;
}

split_kind split_named(const char *name) {
  return split_of_word(name, strlen(name));
}

split_kind split_mentioned(const char *name) {
  split_kind kind = SPLIT_NONE;
  while (*name && !kind) {
    size_t length = 0;
    while (ascii_lower(name[length]) >= 'a' && ascii_lower(name[length]) <= 'z')
      length++;
    kind = split_of_word(name, length);
    name += MAX(length, 1);
  }
  return kind;
}
