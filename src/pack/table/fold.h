/* Makes texts equal that differ only in letter case, or in how their accents are encoded. */
#ifndef STOKER_PACK_TABLE_FOLD_H
#define STOKER_PACK_TABLE_FOLD_H

#include "base/bytes.h"

enum { FOLD_GROWTH = 3 };

/* `folded` has room for FOLD_GROWTH times the text. Gives its size, and adds no zero. In text that
 * isn't UTF-8, or has over 1,000 letters, only ASCII is folded. */
size_t text_fold(byte_span text, char *folded);

#endif
