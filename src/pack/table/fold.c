#include "pack/table/fold.h"

#include <utf8proc.h>

#include "pack/file_names.h"

enum { MOST_LETTERS = 1000, FIRST_BEYOND_ASCII = 0x80 };

size_t text_fold(byte_span text, char *folded) {
  uint8_t bits = 0;
  for (size_t i = 0; i < text.size; i++) {
    bits |= text.data[i];
    folded[i] = ascii_lower((char)text.data[i]);
  }
  if (bits < FIRST_BEYOND_ASCII)
    return text.size;
  utf8proc_int32_t letters[MOST_LETTERS + 1];
  utf8proc_ssize_t size = utf8proc_decompose(text.data, (utf8proc_ssize_t)text.size, letters,
                                             MOST_LETTERS, UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD);
  if (size < 0 || size > MOST_LETTERS)
    return text.size;
  size = utf8proc_reencode(letters, size, 0);
  if (size < 0 || (size_t)size > text.size * FOLD_GROWTH)
    return text.size;
  memcpy(folded, letters, size);
  return size;
}
