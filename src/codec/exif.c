#include "codec/exif.h"

enum {
  NAME_SIZE = 6,
  HEADER_SIZE = 8,
  ENTRY_SIZE = 12, /* a u16 tag, a u16 type, a u32 count and four bytes of value */
  TAG_ORIENTATION = 0x0112,
  TYPE_SHORT = 3,
  TYPE_LONG = 4
};

static uint32_t read_short(const uint8_t *at, bool big_endian) {
  return big_endian ? __builtin_bswap16(load_u16(at)) : load_u16(at);
}

static uint32_t read_long(const uint8_t *at, bool big_endian) {
  return big_endian ? __builtin_bswap32(load_u32(at)) : load_u32(at);
}

static uint8_t read_orientation(const uint8_t *entry, bool big_endian) {
  uint32_t type = read_short(entry + 2, big_endian);
  if (read_long(entry + 4, big_endian) != 1 || (type != TYPE_SHORT && type != TYPE_LONG))
    return ORIENTATION_UPRIGHT;
  uint32_t value = (type == TYPE_SHORT ? read_short : read_long)(entry + 8, big_endian);
  return value >= 1 && value <= LAST_ORIENTATION ? (uint8_t)value : ORIENTATION_UPRIGHT;
}

bool exif_has_name(byte_span exif) {
  return exif.size >= NAME_SIZE && memcmp(exif.data, "Exif\0", NAME_SIZE) == 0;
}

uint8_t exif_orientation(byte_span exif) {
  if (exif_has_name(exif))
    exif = (byte_span){exif.data + NAME_SIZE, exif.size - NAME_SIZE};
  if (exif.size < HEADER_SIZE)
    return ORIENTATION_UPRIGHT;
  bool big_endian = memcmp(exif.data, "MM\0*", 4) == 0;
  if (!big_endian && memcmp(exif.data, "II*", 4) != 0)
    return ORIENTATION_UPRIGHT;

  size_t at = read_long(exif.data + 4, big_endian);
  if (at > exif.size - 2)
    return ORIENTATION_UPRIGHT;
  uint32_t entries = read_short(exif.data + at, big_endian);
  for (at += 2; entries > 0 && exif.size - at >= ENTRY_SIZE; entries--, at += ENTRY_SIZE)
    if (read_short(exif.data + at, big_endian) == TAG_ORIENTATION)
      return read_orientation(exif.data + at, big_endian);
  return ORIENTATION_UPRIGHT;
}

void exif_write_orientation(uint8_t exif[EXIF_ORIENTATION_SIZE], uint8_t orientation) {
  memset(exif, 0, EXIF_ORIENTATION_SIZE);
  memcpy(exif, "II*", 4);
  store_u32(exif + 4, HEADER_SIZE);
  store_u16(exif + HEADER_SIZE, 1);
  uint8_t *entry = exif + HEADER_SIZE + 2;
  store_u16(entry, TAG_ORIENTATION);
  store_u16(entry + 2, TYPE_SHORT);
  store_u32(entry + 4, 1);
  store_u16(entry + 8, orientation);
}
