/* What the tests of GPU decoding share: records with chosen damage, and a trainer's view of a
 * loader. A failure fails the test. */
#ifndef STOKER_TESTS_GPU_RECORDS_H
#define STOKER_TESTS_GPU_RECORDS_H

#include "cuda/driver/stand_in.h"
#include "format/image_info.h"
#include "format/record_builder.h"
#include "format/record_reader.h"
#include "loader/fixture.h"

enum { SMALL_SCRATCH = 1 << 20 };

typedef struct {
  image_info info;
  byte_buffer bytes;
  byte_span span;
  record_reader reader;
  section data;
} test_record;

/* Stores a file in a record in memory, and opens it. */
test_record *record_of_file(byte_span file);
void record_free(test_record *record);

/* Changes the bytes or the size of a band. */
typedef void band_damage(byte_buffer *band, uint32_t number, void *context);

/* Adds the record's image to `builder`, damaged under valid checksums. */
void record_add_damaged(record_builder *builder, test_record *record, band_damage *damage,
                        void *context);

/* Seals and frees the builder. */
test_record *record_from(record_builder *builder, image_info info);

/* Photos of several sizes and samplings. Every fifth is a PNG or a JPEG that keeps its bytes. */
extern fixture *mixed;
enum { RECORDS = 30, TILED = 24 };

extern stoker_transform *training; /* a training_transform */

/* For cmocka_run_group_tests: they make and free those two. */
int make_inputs(void **state);
int free_inputs(void **state);

/* Images alone, on GPU 0, with the least scratch. */
stoker_loader_options gpu_options(const stoker_transform *transform);

/* RandomResizedCrop to an odd size, and a flip. */
stoker_transform *training_transform(void);

/* Queues a copy of a batch's first field on the stream. The caller frees it. */
uint8_t *queue_copy_of(const stoker_batch *batch, intptr_t stream);

/* Waits for such a copy, and compares it with a batch on the CPU. Frees the one, releases the
 * other. */
void expect_same_images(uint8_t *copy, intptr_t stream, stoker_batch *expected);

/* The same loader, but wholly on the CPU. */
stoker_loader *make_reference(const fixture *packed, stoker_loader_options options);

/* Compares an epoch with that of a loader on the CPU. Gives the images that the kernels decoded. */
int64_t expect_cpu_bytes(const fixture *packed, stoker_loader_options options);

void expect_says(const char *text, const char *part);
void expect_stats(stoker_loader *loader, const char *part);

int reset_driver(void **state);
int check_driver(void **state);

/* A test that starts with a fresh driver, and must leave it clean. */
#define DRIVER_TEST(test) cmocka_unit_test_setup_teardown(test, reset_driver, check_driver)

#endif
