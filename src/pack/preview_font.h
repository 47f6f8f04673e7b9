/* The bitmap font of a preview's captions. */
#ifndef STOKER_PACK_PREVIEW_FONT_H
#define STOKER_PACK_PREVIEW_FONT_H

#include <stdbool.h>

enum { GLYPH_WIDTH = 6, GLYPH_HEIGHT = 9 }; /* with the space after it, and its descender */

/* `x` and `y` must lie in the glyph. What isn't printable ASCII is a box. */
bool glyph_has_ink(unsigned char character, int x, int y);

#endif
