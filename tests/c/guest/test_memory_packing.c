/* Each allocation in writing, packing and merging fails in turn. */
#include <stdio.h>

#include "codec/other_files.h"
#include "failing_memory.h"
#include "pack/containers/made_containers.h"
#include "sweep.h"
#include "variety.h"

enum { TRIALS = 6 }; /* each waits for the disk */

static stoker_pack_options one_thread(void) {
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.threads = options.strict = 1;
  return options;
}

static stoker_status write_records(const void *options, uint64_t *digest) {
  *digest = 0;
  return variety_write("out", options);
}

static void test_a_writer_survives_any_failed_allocation(void **state) {
  (void)state;
  stoker_pack_options options = one_thread();
  options.overwrite = 1;
  sweep_allocations((swept_work){"writing", write_records, &options, "out", TRIALS});
  options.max_side = 16;
  sweep_allocations((swept_work){"shrinking", write_records, &options, "out", TRIALS});
}

typedef struct {
  const char *source;
  stoker_pack_options options;
} packing;

static stoker_status pack_source(const void *context, uint64_t *digest) {
  const packing *job = context;
  *digest = 0;
  return stoker_pack(job->source, "out", &job->options, &last_error);
}

static void sweep_packing(const char *source, stoker_pack_options options) {
  sweep_allocations((swept_work){source, pack_source, &(packing){source, options}, "out", TRIALS});
}

static byte_buffer photo(uint64_t seed) {
  return test_jpeg_make(&(test_jpeg){OTHER_WIDTH, OTHER_HEIGHT, .seed = seed});
}

/* The packer leaves out a file that it can't decode, which a lack of memory must not look like. */
static void test_packing_any_image_format_survives_any_failed_allocation(void **state) {
  (void)state;
  for (int kind = 0; kind < OTHER_KINDS; kind++) {
    char path[32];
    snprintf(path, sizeof path, "formats/%d/%d.png", kind % 2, kind);
    write_and_free(path, other_file_make(kind));
  }
  /* libwebp 1.2 and libtiff 4.5 crash at some of their own, and libtiff at one of libjpeg's. */
  memory_spare((const char *const[]){"libwebp", "libtiff", "libjpeg", NULL});
  sweep_packing("formats", one_thread());
  memory_spare(NULL);
}

static void test_packing_labels_and_masks_survives_any_failed_allocation(void **state) {
  (void)state;
  write_and_free("photos/a.jpg", photo(1));
  write_and_free("photos/b.jpg", photo(2));
  write_and_free("masks/a.png",
                 test_png_make(&(test_png){OTHER_WIDTH, OTHER_HEIGHT, .channels = 1}));
  write_and_free("masks/b.png",
                 test_png_make(&(test_png){OTHER_WIDTH, OTHER_HEIGHT, .palette = true}));
  write_text("labels.csv", "file,label\na.jpg,cat\nb.jpg,dog\n");
  stoker_pack_options options = one_thread();
  options.labels = "labels.csv";
  options.masks = "masks";
  options.shuffle = 1;
  sweep_packing("photos", options);
}

static void test_packing_containers_survives_any_failed_allocation(void **state) {
  (void)state;
  byte_buffer cat = photo(1), dog = photo(2);
  const made_member folders[] = {{.name = "cats/a.jpg", .bytes = test_span(cat)},
                                 {.name = "dogs/b.jpg", .bytes = test_span(dog)},
                                 {0}};
  const made_member shard[] = {{.name = "a.jpg", .bytes = test_span(cat)},
                               {.name = "a.cls", .bytes = TEXT("1")},
                               {.name = "a.json", .bytes = TEXT("{\"age\": 3}")},
                               {0}};
  write_and_free("photos.zip", make_archive("photos.zip", "", folders));
  write_and_free("photos.tar.gz", make_archive("photos.tar.gz", "", folders));
  write_and_free("shard-000.tar", make_archive("shard.tar", "", shard));
  write_and_free("train-images-idx3-ubyte", make_idx());
  write_and_free("data_batch_1.bin", make_cifar());
  buffer_free(&cat);
  buffer_free(&dog);
  static const char *const sources[] = {"photos.zip", "photos.tar.gz", "shard-000.tar",
                                        "train-images-idx3-ubyte", "data_batch_1.bin"};
  /* libarchive ends the process at some of its own. */
  memory_spare((const char *const[]){"libarchive", NULL});
  for (size_t i = 0; i < COUNT_OF(sources); i++)
    sweep_packing(sources[i], one_thread());
  memory_spare(NULL);
}

static stoker_status merge_parts(const void *options, uint64_t *digest) {
  static const char *const parts[] = {"first", "second"};
  *digest = 0;
  return stoker_merge(parts, COUNT_OF(parts), "out", options, &last_error);
}

static void test_merging_survives_any_failed_allocation(void **state) {
  (void)state;
  assert_ok(write_made_up("first", (made_up){.records = 3, .seed = 1}));
  assert_ok(write_made_up("second", (made_up){.records = 2, .seed = 2}));
  stoker_pack_options options = one_thread();
  sweep_allocations((swept_work){"merging", merge_parts, &options, "out", TRIALS});
}

/* An argument chooses tests, like "test_merging*". */
int main(int count, char **arguments) {
  if (count > 1)
    cmocka_set_test_filter(arguments[1]);
  const struct CMUnitTest tests[] = {
      scratch_test(test_a_writer_survives_any_failed_allocation),
      scratch_test(test_packing_any_image_format_survives_any_failed_allocation),
      scratch_test(test_packing_labels_and_masks_survives_any_failed_allocation),
      scratch_test(test_packing_containers_survives_any_failed_allocation),
      scratch_test(test_merging_survives_any_failed_allocation),
  };
  return cmocka_run_group_tests(tests, variety_make_files, variety_free_files);
}
