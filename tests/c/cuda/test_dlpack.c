/* Exported structs are read by the byte offsets and the numbers of DLPack 1.0 on a 64-bit machine,
 * and not through the library's own declarations. */
#include "base/bytes.h"
#include "trainer.h"

enum { DATA = 0, DEVICE_TYPE = 8, DEVICE_ID = 12, NDIM = 16, CODE = 20, BITS = 21, LANES = 22 };
enum { SHAPE = 24, STRIDES = 32, BYTE_OFFSET = 40, LEGACY_DELETER = 56 };
enum { MAJOR_VERSION = 0, VERSIONED_DELETER = 16, FLAGS = 24, VERSIONED_TENSOR = 32 };
enum { CPU_TYPE = 1, CUDA_TYPE = 2 };

struct dlpack_legacy;
struct dlpack_versioned;

typedef struct {
  uint8_t *managed;
  bool versioned;
} exported;

static exported export_tensor(const stoker_tensor *tensor, bool versioned) {
  void *managed;
  assert_int_equal(stoker_tensor_to_dlpack(tensor, versioned, &managed, NULL), STOKER_OK);
  return (exported){managed, versioned};
}

static const uint8_t *member(exported from, size_t offset) {
  return from.managed + (from.versioned ? VERSIONED_TENSOR : 0) + offset;
}

static void call_deleter(exported of) {
  uint64_t deleter = load_u64(of.managed + (of.versioned ? VERSIONED_DELETER : LEGACY_DELETER));
  if (of.versioned)
    ((void (*)(struct dlpack_versioned *))deleter)((void *)of.managed);
  else
    ((void (*)(struct dlpack_legacy *))deleter)((void *)of.managed);
}

static void check_image(pool_kind kind, bool versioned) {
  batch_pool_options options = pool_options(kind);
  options.device_index = 1;
  batch_pool *pool;
  assert_int_equal(batch_pool_create(&options, &pool, NULL), STOKER_OK);
  stoker_batch *batch = make_batch(pool, 0);
  const void *data = stoker_batch_field(batch, IMAGE)->data;
  exported image = export_tensor(stoker_batch_field(batch, IMAGE), versioned);
  stoker_batch_release(batch);
  batch_pool_close(pool);

  const int64_t shape[] = {ROWS, SIDE, SIDE, CHANNELS};
  const int64_t strides[] = {SIDE * SIDE * CHANNELS, SIDE * CHANNELS, CHANNELS, 1};
  assert_int_equal(load_u64(member(image, DATA)), (uintptr_t)data);
  assert_int_equal(load_u32(member(image, DEVICE_TYPE)), kind == ON_GPU ? CUDA_TYPE : CPU_TYPE);
  assert_int_equal(load_u32(member(image, DEVICE_ID)), kind == ON_GPU);
  assert_int_equal(load_u32(member(image, NDIM)), COUNT_OF(shape));
  assert_memory_equal((void *)load_u64(member(image, SHAPE)), shape, sizeof shape);
  assert_memory_equal((void *)load_u64(member(image, STRIDES)), strides, sizeof strides);
  assert_int_equal(load_u64(member(image, BYTE_OFFSET)), 0);
  if (versioned) {
    assert_int_equal(load_u32(image.managed + MAJOR_VERSION), 1);
    assert_int_equal(load_u64(image.managed + FLAGS), 0);
  }
  if (kind == ON_GPU)
    assert_int_equal(stand_in_device_bytes(), IMAGE_BYTES);
  else
    assert_true(field_is(data, IMAGE_BYTES, IMAGE, 0));
  call_deleter(image);
}

static void test_export_describes_its_tensor_and_alone_keeps_it(void **state) {
  (void)state;
  for (pool_kind kind = ON_HOST; kind <= ON_GPU; kind++) {
    check_image(kind, false);
    check_image(kind, true);
  }
}

static void test_each_dtype_has_its_code_and_bits(void **state) {
  (void)state;
  static const struct {
    stoker_dtype dtype;
    uint8_t code, bits;
  } cases[] = {
      {STOKER_DTYPE_UINT8, 1, 8},     {STOKER_DTYPE_FLOAT32, 2, 32}, {STOKER_DTYPE_FLOAT16, 2, 16},
      {STOKER_DTYPE_BFLOAT16, 4, 16}, {STOKER_DTYPE_INT64, 0, 64},   {STOKER_DTYPE_BOOL, 6, 8},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    stoker_tensor like = {.dtype = cases[i].dtype, .ndim = 1, .shape = {3}};
    const stoker_tensor *tensor;
    assert_int_equal(tensor_create(&like, &tensor, NULL), STOKER_OK);
    exported out = export_tensor(tensor, true);
    stoker_tensor_release(tensor);
    assert_int_equal(*member(out, CODE), cases[i].code);
    assert_int_equal(*member(out, BITS), cases[i].bits);
    assert_int_equal(load_u16(member(out, LANES)), 1);
    call_deleter(out);
  }
}

typedef struct {
  const char *name;
  void *pointer;
} capsule;

static int capsule_is_valid(void *object, const char *name) {
  return strcmp(((capsule *)object)->name, name) == 0;
}

static void *capsule_get_pointer(void *object, const char *name) {
  assert_true(capsule_is_valid(object, name));
  return ((capsule *)object)->pointer;
}

static void test_capsule_deletes_its_tensor_only_if_nobody_took_it(void **state) {
  (void)state;
  void (*destroy)(void *) = (void (*)(void *))stoker_dlpack_capsule_destructor(
      (void *)capsule_is_valid, (void *)capsule_get_pointer);
  static const char *const taken[] = {"used_dltensor", "used_dltensor_versioned"};
  for (int versioned = 0; versioned <= 1; versioned++) {
    batch_pool *pool = open_pool(ON_GPU);
    stoker_batch *batch = make_batch(pool, 0);
    exported image = export_tensor(stoker_batch_field(batch, IMAGE), versioned);
    stoker_batch_release(batch);
    batch_pool_close(pool);
    destroy(&(capsule){taken[versioned], image.managed});
    assert_int_equal(stand_in_device_bytes(), IMAGE_BYTES);
    destroy(&(capsule){taken[versioned] + strlen("used_"), image.managed});
    assert_int_equal(stand_in_device_bytes(), 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DRIVER_TEST(test_export_describes_its_tensor_and_alone_keeps_it),
      DRIVER_TEST(test_each_dtype_has_its_code_and_bits),
      DRIVER_TEST(test_capsule_deletes_its_tensor_only_if_nobody_took_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
