/* Opens a JPEG in memory with libjpeg-turbo, within Stoker's limits, and reads its coefficients.
 * All zeros is an unused reader. One serves many files, and must not move while one is open. */
#ifndef STOKER_CODEC_JPEG_READER_H
#define STOKER_CODEC_JPEG_READER_H

#include "codec/jpeg_blocks.h"

enum { MOST_SCANS = 500 }; /* each can cost a pass over the image for a few bytes of file */

typedef struct {
  struct jpeg_decompress_struct jpeg;
  jpeg_trap trap;
  struct jpeg_source_mgr source;
  struct jpeg_progress_mgr progress;
  jpeg_blocks blocks;
  bool irregular; /* after jpeg_reader_finish: it decodes, but couldn't be written again */
} jpeg_reader;

/* Reads the header into `jpeg`. `file` must stay while it is open. Here and below, bad data gives
 * the status `refusal`. */
stoker_status jpeg_reader_open(jpeg_reader *reader, byte_span file, stoker_status refusal,
                               stoker_error *error);

/* Starts on the coefficients. Afterwards each component has its `quant_table`, if it has a scan. */
stoker_status jpeg_reader_start(jpeg_reader *reader, stoker_error *error);

/* Puts the blocks of the pixel rows above `end` into `blocks`. Of a file with one scan, only the
 * last four of those rows of blocks are sure to be there. */
stoker_status jpeg_reader_advance(jpeg_reader *reader, uint32_t end, stoker_error *error);

/* Reads what is left, and checks that the file is whole. */
stoker_status jpeg_reader_finish(jpeg_reader *reader, stoker_error *error);

/* That check alone, for a file that was decoded to its last row. */
stoker_status jpeg_reader_check_end(jpeg_reader *reader, stoker_error *error);

/* Once all scans are read: whether they gave every bit of every component. */
bool jpeg_reader_is_complete(const jpeg_reader *reader);

/* Keeps a bounded amount of memory for the next file. Harmless if none is open. */
void jpeg_reader_close(jpeg_reader *reader);
void jpeg_reader_free(jpeg_reader *reader);

#endif
