#include "pack/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { ESCAPE_SIZE = 4 };

/* The length of the UTF-8 character at `text`, or 0 if it is not one. */
static size_t decode(const uint8_t *text, size_t room, uint32_t *code) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  *code = text[0];
  if (text[0] < 0x80)
    return 1;
  if (text[0] < 0xC0 || text[0] >= 0xF8)
    return 0;
  size_t size = text[0] < 0xE0 ? 2 : text[0] < 0xF0 ? 3 : 4;
  *code &= 0x7F >> size;
  for (size_t i = 1; i < size; i++) {
    if (i == room || (text[i] & 0xC0) != 0x80)
      return 0;
    *code = *code << 6 | (text[i] & 0x3F);
  }
  bool is_surrogate = *code >= 0xD800 && *code <= 0xDFFF;
  return *code < smallest[size] || *code > 0x10FFFF || is_surrogate ? 0 : size;
}

/* With the characters that break a line or reverse the text after them. */
static bool is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

char *text_escape(const char *text, text_escaping what) {
  char *escaped = malloc(strlen(text) * ESCAPE_SIZE + 1), *to = escaped;
  if (!escaped)
    return NULL;
  for (const uint8_t *from = (const uint8_t *)text; *from;) {
    uint32_t code;
    size_t size = decode(from, SIZE_MAX, &code);
    if (size == 0 || (what == ESCAPE_INVALID_AND_CONTROLS && is_control(code))) {
      to += snprintf(to, ESCAPE_SIZE + 1, "\\x%02x", *from++);
    } else {
      to = mempcpy(to, from, size);
      from += size;
    }
  }
  *to = '\0';
  return escaped;
}

bool text_is_utf8(byte_span text) {
  uint32_t code;
  for (size_t at = 0, size; at < text.size; at += size)
    if (!(size = decode(text.data + at, text.size - at, &code)))
      return false;
  return true;
}
