#include "codec/signature.h"

#include "format/image_info.h"

typedef struct {
  size_t at, size;
  const char *bytes, *name;
} signature;

#define SIGNATURE(at, bytes, name)                                                                 \
  { at, sizeof(bytes) - 1, bytes, name }

static const struct {
  signature signature;
  uint8_t source;
} supported[] = {
    {SIGNATURE(0, "\xFF\xD8\xFF", NULL), SOURCE_JPEG},
    {SIGNATURE(0, "\x89PNG\r\n\x1A\n", NULL), SOURCE_PNG},
    {SIGNATURE(8, "WEBPVP8", NULL), SOURCE_WEBP},
    {SIGNATURE(0, "II*\0", NULL), SOURCE_TIFF},
    {SIGNATURE(0, "MM\0*", NULL), SOURCE_TIFF},
    {SIGNATURE(0, "II+\0", NULL), SOURCE_TIFF},
    {SIGNATURE(0, "MM\0+", NULL), SOURCE_TIFF},
    {SIGNATURE(0, "GIF87a", NULL), SOURCE_GIF},
    {SIGNATURE(0, "GIF89a", NULL), SOURCE_GIF},
};

static const signature others[] = {
    SIGNATURE(0, "II*\0\x10\0\0\0CR", "camera raw"),
    SIGNATURE(4, "ftypcrx", "camera raw"),
    SIGNATURE(0, "P7\n", "PAM"),
    SIGNATURE(4, "ftyphei", "HEIC"),
    SIGNATURE(4, "ftyphev", "HEIC"),
    SIGNATURE(4, "ftypmif1", "HEIF"),
    SIGNATURE(4, "ftypavi", "AVIF"),
    SIGNATURE(4, "jP  ", "JPEG 2000"),
    SIGNATURE(0, "\xFF\x4F\xFF\x51", "JPEG 2000"),
    SIGNATURE(4, "JXL ", "JPEG XL"),
    SIGNATURE(0, "\xFF\x0A", "JPEG XL"),
    SIGNATURE(128, "DICM", "DICOM"),
    SIGNATURE(0, "8BPS", "Photoshop"),
    SIGNATURE(0, "\x76\x2F\x31\x01", "OpenEXR"),
    SIGNATURE(0, "%PDF", "PDF"),
};

/* What is often found under an image's name. Here `name` is the whole message. */
static const signature mishaps[] = {
    SIGNATURE(0, "\x89PNG", "the PNG's signature is damaged, as by a transfer in text mode"),
    SIGNATURE(0, "version https://git-lfs",
              "the file is a Git LFS pointer. Run `git lfs pull` to get the image"),
    SIGNATURE(0, "<", "the file is HTML or XML, not an image: perhaps a download that failed"),
};

static bool matches(byte_span file, const signature *wanted) {
  return file.size >= wanted->at + wanted->size &&
         memcmp(file.data + wanted->at, wanted->bytes, wanted->size) == 0;
}

static const char *find_name(byte_span file, const signature *list, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (matches(file, &list[i]))
      return list[i].name;
  return NULL;
}

/* Two letters say little, so these two also look at what follows. */

static bool is_pnm(byte_span file) {
  return file.size > 2 && file.data[0] == 'P' && file.data[1] >= '1' && file.data[1] <= '6' &&
         (file.data[2] <= ' ' || file.data[2] == '#');
}

static bool is_bmp(byte_span file) {
  enum { HEADER_SIZE_AT = 14 };
  return file.size >= HEADER_SIZE_AT + 4 && memcmp(file.data, "BM", 2) == 0 &&
         load_u32(file.data + HEADER_SIZE_AT) <= UINT8_MAX;
}

/* SOURCE_ARRAY if it is none. */
static uint8_t find_source(byte_span file) {
  for (size_t i = 0; i < COUNT_OF(supported); i++)
    if (matches(file, &supported[i].signature))
      return supported[i].source;
  return is_pnm(file) ? SOURCE_PNM : is_bmp(file) ? SOURCE_BMP : SOURCE_ARRAY;
}

stoker_status signature_identify(byte_span file, uint8_t *source, stoker_error *error) {
  if (file.size == 0)
    return FAIL(error, STOKER_ERROR_SOURCE, "the file is empty");
  uint8_t found = find_source(file);
  /* Other formats may start as a TIFF does. */
  bool is_sure = found != SOURCE_ARRAY && found != SOURCE_TIFF;
  const char *format = is_sure ? NULL : find_name(file, others, COUNT_OF(others));
  if (format)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s is not supported. Convert the file to JPEG or PNG",
                format);
  if (found != SOURCE_ARRAY) {
    *source = found;
    return STOKER_OK;
  }
  const char *mishap = find_name(file, mishaps, COUNT_OF(mishaps));
  return FAIL(error, STOKER_ERROR_SOURCE, "%s",
              mishap ? mishap : "the file is not a JPEG, PNG, WebP, TIFF, BMP, GIF or PNM image");
}
