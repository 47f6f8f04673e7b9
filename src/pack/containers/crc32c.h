/* The CRC with Castagnoli's polynomial. */
#ifndef STOKER_PACK_CONTAINERS_CRC32C_H
#define STOKER_PACK_CONTAINERS_CRC32C_H

#include "base/bytes.h"

uint32_t crc32c(byte_span bytes);

#endif
