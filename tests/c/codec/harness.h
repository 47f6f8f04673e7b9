/* Stores one image in a record in memory, and reads it back. One encoder and one decoder serve a
 * whole test program, so whatever an image leaves behind in them meets the next. */
#ifndef STOKER_TESTS_CODEC_HARNESS_H
#define STOKER_TESTS_CODEC_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/image_info.h"
#include "format/record_builder.h"
#include "format/record_reader.h"
#include "support/cases.h"

typedef struct {
  image_info info;
  byte_buffer bytes;
  byte_span span;
  record_reader reader;
  int reduction; /* with which it is decoded */
} stored_image;

/* The message of the last call that failed. */
extern stoker_error last_error;

/* Said when a comparison fails. */
void name_case(const char *format, ...) PRINTF_LIKE(1);
void expect_ok(stoker_status status);
void expect_message(const char *part);

/* For cmocka_run_group_tests. */
int harness_start(void **state);
int harness_end(void **state);

/* These fail the test unless packing succeeds, or is refused with `cause` in its message. */
stored_image *store(byte_span file, stoker_store how);
void expect_refusal(byte_span file, const char *cause);

/* NULL if the file is refused. */
stored_image *try_store(byte_span file, stoker_store how);

/* Seals the record, and frees the builder. */
stored_image *stored_from(record_builder *record, image_info info);
void stored_free(stored_image *stored);

/* `crop` gets the pixels, to be freed also after a failure. */
stoker_status decode(stored_image *stored, rect area, test_image *crop);
rect whole_of(const stored_image *stored);

void expect_crop(stored_image *stored, const test_image *expected, rect area);

/* The whole image, and `count` random rectangles. */
void expect_crops(stored_image *stored, const test_image *expected, int count, uint64_t seed);

/* Packs the file both ways, and checks crops and the restored files. Gives the column that it has
 * with STOKER_STORE_FAST. */
image_info expect_round_trip(byte_span file);

void expect_restored(stored_image *stored, byte_span file);
void expect_same_bytes(byte_span got, byte_span expected);

/* Replaces `removed` bytes at `at`. */
void replace_bytes(byte_buffer *file, size_t at, size_t removed, const void *added,
                   size_t added_size);

/* The place of the match numbered `nth`, from 0. It must exist. */
size_t find_bytes(const byte_buffer *file, const char *bytes, int nth);

/* $STOKER_CASES if it is set, for a longer run. */
uint64_t case_count(uint64_t usual);

#endif
