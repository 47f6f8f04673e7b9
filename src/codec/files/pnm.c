/* PBM, PGM and PPM, as text or as bytes. stb_image reads two of these six, ignores their greatest
 * value, and gives 16 bits in an order that depends on its version. */
#include "codec/files/files.h"

enum { BITMAP, GRAYMAP, PIXMAP, KINDS };
enum { NUMBER_LIMIT = 100000000 }; /* above any size or sample, and far from overflowing */

typedef struct {
  const uint8_t *at, *end;
  int kind;
  bool is_text;
  uint32_t greatest;
} pnm_file;

static stoker_status fail_truncated(stoker_error *error) {
  return FAIL_FILE(error, "the PNM is truncated");
}

static bool is_digit(uint8_t byte) {
  return byte >= '0' && byte <= '9';
}

static void skip_comment(pnm_file *pnm) {
  if (pnm->at < pnm->end && *pnm->at == '#')
    while (pnm->at < pnm->end && *pnm->at != '\n' && *pnm->at != '\r')
      pnm->at++;
}

/* The samples of a bitmap need no space between them. */
static stoker_status take_number(pnm_file *pnm, bool one_digit, uint32_t *number,
                                 stoker_error *error) {
  for (skip_comment(pnm); pnm->at < pnm->end && *pnm->at <= ' '; skip_comment(pnm))
    pnm->at++;
  if (pnm->at == pnm->end)
    return fail_truncated(error);
  if (!is_digit(*pnm->at))
    return FAIL_FILE(error, "the PNM has text where a number should be");
  *number = 0;
  do {
    *number = MIN(*number, NUMBER_LIMIT) * 10 + (*pnm->at++ - '0');
  } while (!one_digit && pnm->at < pnm->end && is_digit(*pnm->at));
  return STOKER_OK;
}

static size_t bytes_in_row(const pixel_format *format) {
  return format->bits == 1 ? (format->width + 7) / 8 : pixels_row_size(format);
}

static stoker_status read_header(pnm_file *pnm, raster *image, stoker_error *error) {
  uint32_t width, height;
  TRY(take_number(pnm, false, &width, error));
  TRY(take_number(pnm, false, &height, error));
  if (pnm->kind != BITMAP)
    TRY(take_number(pnm, false, &pnm->greatest, error));
  if (pnm->greatest == 0 || pnm->greatest > UINT16_MAX)
    return FAIL_FILE(error, "the PNM's greatest value is not from 1 to 65535");
  int bits = pnm->kind == BITMAP ? 1 : pnm->greatest > UINT8_MAX ? 16 : 8;
  TRY(raster_describe(image, width, height, pnm->kind == PIXMAP ? COLOURS : 1, bits, error));

  skip_comment(pnm);
  size_t left = pnm->end - pnm->at, size = bytes_in_row(&image->format) * height;
  if (left <= size)
    return fail_truncated(error);
  /* One space ends the header. Some programs on Windows write two, which the size gives away. */
  pnm->at += left == size + 2 && memcmp(pnm->at, "\r\n", 2) == 0 ? 2 : 1;
  return STOKER_OK;
}

static uint32_t binary_sample(const uint8_t *row, size_t index, int bits) {
  return bits == 16 ? __builtin_bswap16(load_u16(row + 2 * index))
                    : packed_sample(row, index, bits);
}

/* Halves go to the even side, as in Pillow. */
static uint32_t stretch(uint32_t sample, uint32_t greatest, uint32_t full) {
  uint32_t whole = sample * full / greatest, twice_rest = sample * full % greatest * 2;
  return whole + (twice_rest > greatest || (twice_rest == greatest && whole % 2));
}

static stoker_status read_row(pnm_file *pnm, const pixel_format *format, read_mode mode,
                              uint8_t *row, stoker_error *error) {
  uint32_t full = (1U << format->bits) - 1;
  for (size_t i = 0; i < (size_t)format->width * format->channels; i++) {
    uint32_t sample;
    if (pnm->is_text)
      TRY(take_number(pnm, pnm->kind == BITMAP, &sample, error));
    else
      sample = binary_sample(pnm->at, i, format->bits);
    if (sample > pnm->greatest)
      return FAIL_FILE(error, "the PNM has a sample over its greatest value, %u", pnm->greatest);
    if (pnm->kind == BITMAP)
      sample = !sample; /* its 1 is black */
    else if (mode == READ_IMAGE && pnm->greatest != full)
      sample = stretch(sample, pnm->greatest, full);
    if (format->bits == 16)
      store_u16(row + 2 * i, (uint16_t)sample);
    else
      row[i] = (uint8_t)sample;
  }
  if (!pnm->is_text)
    pnm->at += bytes_in_row(format);
  return STOKER_OK;
}

stoker_status read_pnm(byte_span file, read_mode mode, raster *image, stoker_error *error) {
  int number = file.data[1] - '1';
  pnm_file pnm = {file.data + 2, file.data + file.size, number % KINDS, number < KINDS, 1};
  TRY(read_header(&pnm, image, error));
  if (mode == READ_HEADER)
    return STOKER_OK;
  TRY(raster_allocate(image, error));
  if (!pnm.is_text && pnm.greatest == UINT8_MAX)
    memcpy(image->memory.data, pnm.at, raster_size(image));
  else
    for (size_t y = 0; y < image->format.height; y++)
      TRY(read_row(&pnm, &image->format, mode, raster_row(image, y), error));
  return STOKER_OK;
}
