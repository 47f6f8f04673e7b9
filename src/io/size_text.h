/* Sizes as people write them. */
#ifndef STOKER_IO_SIZE_TEXT_H
#define STOKER_IO_SIZE_TEXT_H

#include <stdbool.h>
#include <stdint.h>

/* Takes "1000", "256M", "1.5G", "256MB" and "256MiB". */
bool parse_size(const char *text, uint64_t *size);

#endif
