/* The 64-bit XXH3 hash, with the widest vectors that the processor has. */
#ifndef STOKER_BASE_HASH_H
#define STOKER_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);

/* The hash, with seed 0, of bytes that come in parts. */
typedef struct hash_stream hash_stream;

/* NULL if memory runs out. */
hash_stream *hash_stream_create(void);
void hash_stream_add(hash_stream *stream, const void *data, size_t size);
uint64_t hash_stream_value(const hash_stream *stream);
void hash_stream_destroy(hash_stream *stream);

/* For hash.c alone. */
uint64_t hash_bytes_avx2(const void *data, size_t size, uint64_t seed);

#endif
