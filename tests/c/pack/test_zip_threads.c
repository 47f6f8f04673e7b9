/* A zip's members are inflated on all the threads at once, which ThreadSanitizer watches here. */
#include <stdio.h>

#include "containers/made_containers.h"
#include "packing.h"

enum { MEMBERS = 16 };

static void test_zip_gives_the_same_bytes_on_many_threads(void **state) {
  (void)state;
  byte_buffer photo = test_jpeg_make(&(test_jpeg){.width = 8, .height = 8});
  char names[MEMBERS][sizeof "00.jpg"];
  made_member members[MEMBERS + 1] = {0};
  for (int i = 0; i < MEMBERS; i++) {
    snprintf(names[i], sizeof names[i], "%02d.jpg", i);
    members[i] = (made_member){.name = names[i], .bytes = test_span(photo)};
  }
  byte_buffer zip = make_archive(".zip", "", members);
  write_file("in.zip", zip.data, zip.size);
  buffer_free(&zip);
  buffer_free(&photo);

  stoker_pack_options options = listening();
  options.threads = 1;
  assert_ok(stoker_pack("in.zip", "one", &options, &last_error));
  options.threads = 4;
  assert_ok(stoker_pack("in.zip", "four", &options, &last_error));
  assert_int_equal(last_progress.packed, MEMBERS);
  assert_int_equal(directory_hash("four"), directory_hash("one"));
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(test_zip_gives_the_same_bytes_on_many_threads)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
