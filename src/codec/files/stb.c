#include "codec/files/stb.h"

#include <stdbool.h>

#define STBI_ONLY_BMP
#define STBI_ONLY_GIF
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ASSERT(condition) ((void)0)
#ifndef __clang_analyzer__ /* the library's code is not ours to lint */
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#pragma GCC diagnostic ignored "-Wunused-function"
#endif
#include <stb/stb_image.h>

typedef struct {
  byte_span parts[2];
  bool ran_out; /* the library would take the missing bytes for zeros */
} stb_input;

static size_t take(stb_input *input, char *to, size_t size) {
  size_t done = 0;
  for (size_t i = 0; i < COUNT_OF(input->parts); i++) {
    byte_span *part = &input->parts[i];
    size_t count = MIN(size - done, part->size);
    if (to)
      memcpy(to + done, part->data, count);
    *part = (byte_span){part->data + count, part->size - count};
    done += count;
  }
  return done;
}

static int read_bytes(void *context, char *to, int size) {
  stb_input *input = context;
  size_t done = take(input, to, (size_t)size);
  input->ran_out |= done == 0;
  return (int)done;
}

static void skip_bytes(void *context, int size) {
  take(context, NULL, (size_t)MAX(size, 0));
}

static int is_at_end(void *context) {
  const stb_input *input = context;
  return input->parts[0].size + input->parts[1].size == 0;
}

stoker_status stb_decode(byte_span header, byte_span body, int channels, const char *name,
                         uint8_t **pixels, stoker_error *error) {
  static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, is_at_end};
  stb_input input = {{header, body}, false};
  int width, height, own_channels;
  *pixels = stbi_load_from_callbacks(&callbacks, &input, &width, &height, &own_channels, channels);
  if (input.ran_out) {
    stbi_image_free(*pixels);
    return FAIL(error, STOKER_ERROR_SOURCE, "the %s is truncated", name);
  }
  if (*pixels)
    return STOKER_OK;
  const char *cause = stbi_failure_reason();
  if (cause && strcmp(cause, "outofmem") == 0)
    return FAIL_MEMORY(error);
  return FAIL(error, STOKER_ERROR_SOURCE, "the %s can't be decoded (%s)", name,
              cause ? cause : "malformed");
}
