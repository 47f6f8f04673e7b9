/* One file that was compressed or zipped by itself, as Kaggle's train.csv.zip is. */
#ifndef STOKER_PACK_CONTAINERS_LONE_FILE_H
#define STOKER_PACK_CONTAINERS_LONE_FILE_H

#include "base/buffer.h"

/* Points `bytes` at that file's content in `room`, if they are such a file. Otherwise, as for a zip
 * of several files, they stay. Messages give the cause alone. */
stoker_status lone_file_unpack(byte_span *bytes, byte_buffer *room, stoker_error *error);

#endif
