/* What the packer's tests share. */
#ifndef STOKER_TESTS_PACK_PACKING_H
#define STOKER_TESTS_PACK_PACKING_H

#include "fixtures.h"
#include "support/images.h"

/* What the last run that used `listening` has warned of, a line each, and its last progress. */
extern char warnings[8192];
extern stoker_pack_progress last_progress;

/* The default options, with callbacks that fill the above. */
stoker_pack_options listening(void);

/* A small JPEG, which differs with the seed. */
byte_buffer make_photo(uint64_t seed);
void write_photo(const char *path, uint64_t seed);

/* Checks a data set against text such as "cats dogs | cats/a.jpg=0 dogs/b.jpg=1". */
void assert_contents(const char *path, const char *expected);

/* Checks that a record unpacks to these bytes. */
void assert_stored_file(const char *path, uint64_t record, byte_span expected);

#endif
