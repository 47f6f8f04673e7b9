/* What the fuzz targets share. Each defines the first two functions, and driver.c gives them to
 * libFuzzer. A target ends the program at whatever breaks a promise. */
#ifndef STOKER_TESTS_FUZZ_H
#define STOKER_TESTS_FUZZ_H

#include "support/images.h"

/* `input` is the target's own copy, to change as it likes. Its memory ends where it does. */
void fuzz_input(uint8_t *input, size_t size);

/* Calls one of the two functions below for each input to start from. */
void fuzz_make_seeds(void);

/* The seed is `start` and then `rest`, which this frees. */
void add_seed_in_parts(byte_span start, byte_buffer rest);

static inline void add_seed(uint8_t first, byte_buffer rest) {
  add_seed_in_parts((byte_span){&first, 1}, rest);
}

static inline void add_text_seed(const char *text) {
  add_seed_in_parts((byte_span){(const uint8_t *)text, strlen(text)}, (byte_buffer){0});
}

#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Larger images take long, and reach no other code. */
enum { MOST_FUZZED_PIXELS = 1 << 15 };

static inline bool is_small_image(uint32_t width, uint32_t height) {
  return (uint64_t)width * height <= MOST_FUZZED_PIXELS;
}

/* Whether the file's header can't be read, or tells of a small image. */
bool is_small_file(byte_span file);

#endif
