/* Packing from a URL fetches on threads of its own, which the sanitizers watch here. */
#include <stdio.h>

#include "../io/loopback.h"
#include "containers/made_containers.h"
#include "pack/ahead.h"
#include "pack/pack.h"
#include "packing.h"

enum { IMAGES = 6, LONG_GAP = 9 << 19, JOBS = 300, JOB_SIZE = 100 };

/* Each image has its class beside it. A gap of zeros, if there is one, comes before a second copy.
 */
static void write_archive(const char *path, size_t gap) {
  byte_buffer photo = test_jpeg_make(&(test_jpeg){.width = 8, .height = 8});
  char names[2 * IMAGES][sizeof "-2147483648.jpg"];
  made_member members[2 * IMAGES + 1] = {0};
  for (int i = 0; i < 2 * IMAGES; i++) {
    snprintf(names[i], sizeof names[i], "%d.%s", i / 2, i % 2 ? "jpg" : "cls");
    members[i] = (made_member){
        .name = names[i], .bytes = i % 2 ? test_span(photo) : (byte_span){(const uint8_t *)"1", 1}};
  }
  byte_buffer archive = make_archive(strrchr(path, '.'), "", members);
  size_t size = archive.size;
  assert_ok(buffer_reserve(&archive, 2 * size + gap, &last_error));
  memset(archive.data + size, 0, gap);
  memcpy(archive.data + size + gap, archive.data, size);
  write_file(path, archive.data, gap ? 2 * size + gap : size);
  buffer_free(&archive);
  buffer_free(&photo);
}

static stoker_status pack_url(const loopback *server, const char *name,
                              const stoker_pack_options *options, size_t budget) {
  char url[2 * sizeof server->url];
  snprintf(url, sizeof url, "%s/%s", server->url, name);
  pack_summary summary;
  return pack_source(
      &(pack_request){.source = url, .out = "remote", .options = options, .budget = budget},
      &summary, &last_error);
}

static void check_same_bytes(const char *name, size_t gap, size_t budget) {
  loopback *server = loopback_start();
  write_archive(name, gap);
  stoker_pack_options options = listening();
  options.threads = 3;
  assert_ok(stoker_pack(name, "local", &options, &last_error));
  inject(server, FAULT_CUT, 4);
  assert_ok(pack_url(server, name, &options, budget));
  assert_int_equal(last_progress.packed, gap ? 2 * IMAGES : IMAGES);
  assert_int_equal(directory_hash("remote"), directory_hash("local"));
}

static void test_zip_gives_the_same_bytes_with_room_for_no_item(void **state) {
  (void)state;
  check_same_bytes("in.zip", 0, 1);
}

static void test_stream_of_several_ranges_gives_the_same_bytes(void **state) {
  (void)state;
  check_same_bytes("in.tar", LONG_GAP, 0);
}

static int cancel_after_stall(void *context, const stoker_pack_progress *progress) {
  loopback *server = context;
  (void)progress;
  return server->stalls > 0;
}

/* The warning of the files that are no images comes just before the first image is asked for. */
static void stall_from_now(void *context, const char *warning) {
  loopback *server = context;
  (void)warning;
  inject(server, FAULT_STALL, INT32_MAX);
}

static void test_cancelling_ends_the_threads_that_wait(void **state) {
  (void)state;
  loopback *server = loopback_start();
  write_archive("in.zip", 0);
  stoker_pack_options options = listening();
  options.context = server;
  options.warn = stall_from_now;
  options.progress = cancel_after_stall;
  assert_int_equal(pack_url(server, "in.zip", &options, 0), STOKER_ERROR_CANCELLED);
}

static stoker_status fill_with_number(void *held, uint64_t number, content *to,
                                      stoker_error *error) {
  TRY(content_resize(to, JOB_SIZE, error));
  ++*(atomic_int *)held;
  memset(to->bytes.data, (uint8_t)number, JOB_SIZE);
  return STOKER_OK;
}

static void test_jobs_come_in_order_and_only_the_oldest_passes_the_budget(void **state) {
  (void)state;
  enum { ROOM = 3 };
  atomic_int held = 0;
  ahead *jobs;
  ahead_plan plan = {fill_with_number, &held, JOBS, 8, 16, (size_t)ROOM * JOB_SIZE};
  assert_ok(ahead_start(&plan, &jobs, &last_error));
  for (uint64_t number = 0; number < JOBS; number++) {
    byte_span bytes;
    assert_ok(ahead_take(jobs, number, &bytes, &last_error));
    assert_int_equal(bytes.data[JOB_SIZE - 1], (uint8_t)number);
    assert_true(held-- <= ROOM + 1);
    ahead_release(jobs, number);
  }
  ahead_stop(jobs);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      server_test(test_zip_gives_the_same_bytes_with_room_for_no_item),
      server_test(test_stream_of_several_ranges_gives_the_same_bytes),
      server_test(test_cancelling_ends_the_threads_that_wait),
      cmocka_unit_test(test_jobs_come_in_order_and_only_the_oldest_passes_the_budget)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
