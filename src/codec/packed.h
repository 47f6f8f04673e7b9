/* The format's "packed bytes": an LZ4 block where that pays, and else the bytes themselves. */
#ifndef STOKER_CODEC_PACKED_H
#define STOKER_CODEC_PACKED_H

#include "format/record_builder.h"
#include "format/record_reader.h"

/* Adds `bytes` as a chunk of the record's last section. */
stoker_status packed_add_chunk(record_builder *record, byte_span bytes, byte_buffer *scratch,
                               stoker_error *error);

/* Gives the `size` bytes of a chunk. They are the chunk itself, or lie in `scratch`. */
stoker_status packed_expand(byte_span chunk, size_t size, byte_buffer *scratch, byte_span *bytes,
                            stoker_error *error);

/* JMET and PMET hold two runs of bytes in one chunk, and start their preambles with the lengths. */
enum { PARTS_LENGTHS_SIZE = 8 };

/* Adds such a section. `parts` holds both, and the lengths in `preamble` are filled in here. */
stoker_status packed_add_parts(record_builder *record, const char tag[4], uint16_t field,
                               uint8_t *preamble, size_t preamble_size, byte_span parts,
                               size_t first_size, byte_buffer *scratch, stoker_error *error);

/* The parts are valid until the next read of the record, or the next use of `scratch`. */
stoker_status packed_read_parts(section *metadata, byte_buffer *scratch, byte_span parts[2],
                                stoker_error *error);

#endif
