/* File names are any bytes, but JSON needs UTF-8, and a terminal obeys control characters. */
#ifndef STOKER_PACK_TEXT_H
#define STOKER_PACK_TEXT_H

#include <stdbool.h>

#include "base/bytes.h"

typedef enum { ESCAPE_INVALID, ESCAPE_INVALID_AND_CONTROLS } text_escaping;

/* Gives a copy in which those bytes are written as \xNN. NULL if memory runs out. */
char *text_escape(const char *text, text_escaping what);

bool text_is_utf8(byte_span text);

#endif
