#include "codec/signature.h"

#include "format/image_info.h"

typedef struct {
  size_t at, size;
  const char *bytes, *name;
} signature;

#define SIGNATURE(at, bytes, name)                                                                 \
  { at, sizeof(bytes) - 1, bytes, name }

static const signature jpeg = SIGNATURE(0, "\xFF\xD8\xFF", "JPEG");
static const signature png = SIGNATURE(0, "\x89PNG\r\n\x1A\n", "PNG");

static const signature others[] = {
    SIGNATURE(8, "WEBP", "WebP"),
    SIGNATURE(0, "II*\0", "TIFF"),
    SIGNATURE(0, "MM\0*", "TIFF"),
    SIGNATURE(0, "II+\0", "BigTIFF"),
    SIGNATURE(0, "MM\0+", "BigTIFF"),
    SIGNATURE(0, "GIF8", "GIF"),
    SIGNATURE(0, "BM", "BMP"),
    SIGNATURE(4, "ftyphei", "HEIC"),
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

static bool is_pnm(byte_span file) {
  return file.size > 2 && file.data[0] == 'P' && file.data[1] >= '1' && file.data[1] <= '7' &&
         file.data[2] <= ' ';
}

stoker_status signature_identify(byte_span file, uint8_t *source, stoker_error *error) {
  if (matches(file, &jpeg) || matches(file, &png)) {
    *source = matches(file, &jpeg) ? SOURCE_JPEG : SOURCE_PNG;
    return STOKER_OK;
  }
  if (file.size == 0)
    return FAIL(error, STOKER_ERROR_SOURCE, "the file is empty");
  const char *format = is_pnm(file) ? "PNM" : find_name(file, others, COUNT_OF(others));
  if (format)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s is not supported. Convert the file to JPEG or PNG",
                format);
  const char *mishap = find_name(file, mishaps, COUNT_OF(mishaps));
  return FAIL(error, STOKER_ERROR_SOURCE, "%s",
              mishap ? mishap : "the file is not a JPEG or a PNG");
}
