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
