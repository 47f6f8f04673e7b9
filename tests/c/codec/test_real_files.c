/* Files that others made: a sample of those under the folder that is the argument, or else all
 * under $STOKER_PHOTOS. With neither, the test is skipped. */
#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"

enum { SKIPPED = 77, OPEN_FOLDERS = 16, SAMPLE_ONE_IN = 48 };

static const char *folder;
static bool take_all;
static size_t checked;

static byte_buffer read_file(const char *path, size_t size) {
  byte_buffer file = {0};
  expect_ok(buffer_reserve(&file, size, &last_error));
  FILE *stream = fopen(path, "rb");
  if (stream) {
    file.size = fread(file.data, 1, size, stream);
    fclose(stream);
  }
  assert_int_equal(file.size, size);
  return file;
}

static bool has_extension(const char *name, const char *extension) {
  const char *dot = strrchr(name, '.');
  return dot && strcasecmp(dot + 1, extension) == 0;
}

static int check_file(const char *path, const struct stat *about, int type, struct FTW *place) {
  const char *name = path + place->base;
  bool is_photo = has_extension(name, "jpg") || has_extension(name, "jpeg");
  bool wanted = is_photo ? take_all || hash_bytes(name, strlen(name), 0) % SAMPLE_ONE_IN == 0
                         : has_extension(name, "png");
  if (type != FTW_F || !wanted)
    return 0;
  name_case("%s", path);
  byte_buffer file = read_file(path, (size_t)about->st_size);
  expect_round_trip(test_span(file));
  buffer_free(&file);
  checked++;
  return 0;
}

static void test_real_files_crop_and_restore_exactly(void **state) {
  (void)state;
  assert_int_equal(nftw(folder, check_file, OPEN_FOLDERS, 0), 0);
  assert_true(checked > 0);
  print_message("%zu files\n", checked);
}

int main(int argc, char **argv) {
  folder = getenv("STOKER_PHOTOS");
  take_all = folder != NULL;
  if (!folder && argc > 1 && access(argv[1], R_OK) == 0)
    folder = argv[1];
  if (!folder)
    return SKIPPED;
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_real_files_crop_and_restore_exactly)};
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
