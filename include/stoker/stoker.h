/* Stoker: packs image data sets and streams them to a trainer.
 *
 * Link libstoker for everything but the last section, which is libstoker-pack.
 *
 * - A call that can fail returns a status, and explains a failure in the caller's stoker_error,
 *   which may be NULL. The library never prints, exits, aborts or installs a signal handler.
 * - Fill an options struct with its _init function, passing its sizeof, and then change what you
 *   need. Structs grow only at their ends, so a compiled program works with later libraries.
 * - No call keeps a pointer to its arguments, unless it says so. Closing NULL does nothing. */
#ifndef STOKER_STOKER_H
#define STOKER_STOKER_H

#include <stddef.h>
#include <stdint.h>

#define STOKER_VERSION "0.1.0"
#define STOKER_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---- */

typedef enum {
  STOKER_OK = 0,
  STOKER_END = 1,               /* not a failure: the epoch is over */
  STOKER_AGAIN = 2,             /* not a failure: nothing was ready in time */
  STOKER_ERROR_ARGUMENT = 3,    /* the call itself is wrong */
  STOKER_ERROR_IO = 4,          /* a file can't be read or written */
  STOKER_ERROR_CORRUPT = 5,     /* stored data fails its checksum, or is malformed */
  STOKER_ERROR_UNSUPPORTED = 6, /* stored data needs a newer Stoker */
  STOKER_ERROR_SOURCE = 7,      /* what was given to pack is not usable */
  STOKER_ERROR_MEMORY = 8,
  STOKER_ERROR_DEVICE = 9, /* there is no GPU, or its driver failed */
  STOKER_ERROR_CANCELLED = 10
} stoker_status;

typedef struct {
  char message[1024];
} stoker_error;

/* The library's version, to compare with STOKER_VERSION. */
STOKER_API const char *stoker_version(void);

/* ---- Fields ---- */

typedef enum {
  STOKER_DTYPE_AUTO = 0, /* of images: uint8, or float32 if the transform scales or normalises */
  STOKER_DTYPE_UINT8 = 1,
  STOKER_DTYPE_FLOAT32 = 2,
  STOKER_DTYPE_FLOAT16 = 3,
  STOKER_DTYPE_BFLOAT16 = 4,
  STOKER_DTYPE_INT64 = 5,
  STOKER_DTYPE_BOOL = 6,
  STOKER_DTYPE_UINT16 = 7,
  STOKER_DTYPE_UINT32 = 8,
  STOKER_DTYPE_UINT64 = 9,
  STOKER_DTYPE_INT8 = 10,
  STOKER_DTYPE_INT16 = 11,
  STOKER_DTYPE_INT32 = 12,
  STOKER_DTYPE_FLOAT64 = 13
} stoker_dtype;

typedef enum {
  STOKER_FIELD_UNKNOWN = 0, /* of a type that needs a newer Stoker */
  STOKER_FIELD_IMAGE = 1,
  STOKER_FIELD_MASK = 2,  /* a class number for each pixel of the first image field */
  STOKER_FIELD_CLASS = 3, /* a place in `classes`, or -1 for none */
  STOKER_FIELD_INTEGER = 4,
  STOKER_FIELD_CLASSES = 5, /* any number of places in `classes` */
  STOKER_FIELD_ARRAY = 6,
  STOKER_FIELD_TEXT = 7,
  STOKER_FIELD_BYTES = 8
} stoker_field_type;

/* One part of every record. Zero what its type doesn't use. This struct never grows. */
typedef struct {
  const char *name;
  stoker_field_type type;
  int32_t channels;   /* image: 1, 3 or 4, as it is loaded unless asked otherwise. 0 means 3 */
  stoker_dtype dtype; /* array: any but bfloat16. Mask: uint8, which 0 means too, or uint16 */
  int32_t ndim;       /* array: at most 7, and 0 for a number */
  int64_t shape[7];   /* array: the first size may be -1, for any */
  const char *const *classes; /* distinct, in UTF-8 */
  size_t class_count;
  uint64_t reserved[4];
} stoker_field;

/* ---- Data sets. Any number of threads may use one at once. ---- */

typedef struct stoker_dataset stoker_dataset;

/* How to reach S3. What is left NULL comes from the AWS variables and files, and an empty
 * `access_key` asks anonymously. This struct never grows. */
typedef struct {
  const char *access_key, *secret_key, *session_token;
  const char *region, *endpoint;
  int64_t expires; /* in seconds since 1970, or 0 for never */
  uint64_t reserved[4];
} stoker_credentials;

typedef struct {
  size_t struct_size;
  int64_t ignore_exif; /* nonzero: give photos as stored, without turning them upright */
  /* 1 gives luma, 3 repeats gray and drops alpha, and 4 keeps alpha. 0: as the field says. */
  int64_t channels;
  /* The 16-bit samples that become 0 and 255. If both are 0, samples keep their high byte. */
  int32_t value_min, value_max;

  /* The rest are for URLs: see docs/storage.md. */
  const char *cache; /* a local folder that keeps what was fetched. NULL: STOKER_CACHE, if set */
  /* The most that the folder may hold. 0: STOKER_CACHE_SIZE, or else half of its disk's free room.
   */
  uint64_t cache_size;
  /* Optional. Fills in `credentials`, which starts as zeros, or fails by returning nonzero. Its
   * strings must last until its next call. It is called when the data set opens, and again when
   * they expire or are refused: on any thread, but on one at a time. `context` must last until the
   * data set, its subsets and its loaders are closed. */
  int (*credentials)(void *context, stoker_credentials *credentials);
  void *context;
  int64_t use_metadata; /* nonzero: credentials may come from the cloud's metadata service */
} stoker_dataset_options;

STOKER_API void stoker_dataset_options_init(stoker_dataset_options *options, size_t size);

/* `path` may also be an s3://, http:// or https:// URL. `options` may be NULL. */
STOKER_API stoker_status stoker_dataset_open(const char *path,
                                             const stoker_dataset_options *options,
                                             stoker_dataset **dataset, stoker_error *error);

/* A field's values for all the records, in the caller's memory. This struct never grows. */
typedef struct {
  const void *data;
  /* In bytes, from one record to the next, and in an image or a mask also from one row, column and
   * channel to the next. An array's own elements are dense. */
  int64_t strides[4];
  int32_t height, width, channels, bits; /* image or mask: 1, 3 or 4 channels of 8 or 16 bits */
} stoker_array;

/* Makes a data set of `size` records that borrows the arrays, one for each field. They must stay
 * until it, its subsets and its loaders are closed. A field is an image, a mask, an array of a
 * fixed shape, or an int64_t class or integer. `options` may be NULL. */
STOKER_API stoker_status stoker_dataset_from_arrays(const stoker_field *fields,
                                                    const stoker_array *arrays, size_t field_count,
                                                    int64_t size,
                                                    const stoker_dataset_options *options,
                                                    stoker_dataset **dataset, stoker_error *error);

/* Makes a data set of these records, in this order. Repeats are allowed. */
STOKER_API stoker_status stoker_dataset_subset(const stoker_dataset *dataset,
                                               const int64_t *indices, size_t count,
                                               stoker_dataset **subset, stoker_error *error);

/* Loaders and subsets made from the data set stay usable. */
STOKER_API void stoker_dataset_close(stoker_dataset *dataset);

STOKER_API int64_t stoker_dataset_size(const stoker_dataset *dataset);

/* A hash of the stored records and of a subset's choice, the same for every copy. Of arrays, it
 * covers only their number. */
STOKER_API uint64_t stoker_dataset_fingerprint(const stoker_dataset *dataset);

/* The fields in order, and then NULL. Valid until the data set is closed. */
STOKER_API const stoker_field *stoker_dataset_field(const stoker_dataset *dataset, size_t field);

/* Gives a class or integer field of `count` records from `first` on, reading only the index. */
STOKER_API stoker_status stoker_dataset_integers(const stoker_dataset *dataset, const char *field,
                                                 int64_t first, size_t count, int64_t *values,
                                                 stoker_error *error);

enum { STOKER_KEY_SIZE = 4096 }; /* room for any key and its terminating zero */

/* Gives a record's key: the relative path of its source, with "/". */
STOKER_API stoker_status stoker_dataset_key(const stoker_dataset *dataset, int64_t index, char *key,
                                            size_t size, stoker_error *error);

/* ---- Tensors ---- */

typedef enum { STOKER_DEVICE_CPU = 0, STOKER_DEVICE_CUDA = 1 } stoker_device;

/* A dense row-major array, aligned to 64 bytes. Only the library makes these. Its data is the
 * holder's to read and write, and is not reused while anyone holds it. */
typedef struct {
  void *data;
  int64_t shape[8];
  int32_t ndim;
  stoker_dtype dtype;
  stoker_device device;
  int32_t device_index;
} stoker_tensor;

/* A tensor is counted, and may outlive its batch and its loader. Safe from any thread. */
STOKER_API void stoker_tensor_retain(const stoker_tensor *tensor);
STOKER_API void stoker_tensor_release(const stoker_tensor *tensor);

/* Declares a CUDA stream that will use the tensor. The stream waits, on the GPU, until the data is
 * there, and the memory is reused only after the work that the stream holds when the tensor is last
 * released. So the stream must last until then. `stream` is a CUstream or cudaStream_t: 0 and 1 are
 * the legacy default stream, and 2 the calling thread's. With pinned memory, declare the stream
 * that copies from the tensor. If none is declared, reuse waits for the legacy default stream. It
 * does nothing to plain host memory. */
STOKER_API stoker_status stoker_tensor_record_stream(const stoker_tensor *tensor, intptr_t stream,
                                                     stoker_error *error);

/* Gives a DLManagedTensor or, if `versioned`, a DLManagedTensorVersioned, which holds the tensor
 * until its deleter is called. */
STOKER_API stoker_status stoker_tensor_to_dlpack(const stoker_tensor *tensor, int versioned,
                                                 void **managed, stoker_error *error);

/* For Python bindings. Takes the addresses of PyCapsule_IsValid and PyCapsule_GetPointer, and gives
 * that of a capsule destructor, which deletes a managed tensor that nobody consumed. */
STOKER_API void *stoker_dlpack_capsule_destructor(void *is_valid, void *get_pointer);

/* Gives one field of one record, which the caller releases: an image as height x width x channels
 * bytes, a mask as height x width, a class or an integer as an int64 with no dimensions, classes as
 * a list of int64, an array as it is, and text or bytes as a list of uint8. It is NULL if the
 * record has no value for the field. */
STOKER_API stoker_status stoker_dataset_value(const stoker_dataset *dataset, const char *field,
                                              int64_t index, const stoker_tensor **value,
                                              stoker_error *error);

/* ---- Transforms: a list of steps with torchvision's meaning. Each call appends one. ----
 *
 * A `fill` is four values, of which an image takes as many as it has channels, or NULL for zeros. A
 * range is two values, the least and the most. `padding` is left, top, right and bottom. */

typedef struct stoker_transform stoker_transform;

typedef enum {
  STOKER_FILTER_NEAREST = 0,
  STOKER_FILTER_BILINEAR = 1, /* antialiased */
  STOKER_FILTER_BICUBIC = 2   /* antialiased */
} stoker_filter;

typedef enum {
  STOKER_BORDER_CONSTANT = 0,
  STOKER_BORDER_EDGE = 1,
  STOKER_BORDER_REFLECT = 2,
  STOKER_BORDER_SYMMETRIC = 3
} stoker_border;

STOKER_API stoker_status stoker_transform_create(stoker_transform **transform, stoker_error *error);
STOKER_API void stoker_transform_destroy(stoker_transform *transform);

/* torchvision's defaults are a scale of 0.08 to 1 and a ratio of 3/4 to 4/3. */
STOKER_API stoker_status stoker_transform_random_resized_crop(
    stoker_transform *transform, int32_t height, int32_t width, double min_scale, double max_scale,
    double min_ratio, double max_ratio, stoker_filter filter, stoker_error *error);

STOKER_API stoker_status stoker_transform_resize(stoker_transform *transform, int32_t height,
                                                 int32_t width, stoker_filter filter,
                                                 stoker_error *error);

/* Brings the shorter side to `size`, or less if the longer would pass a nonzero `max_size`. */
STOKER_API stoker_status stoker_transform_resize_shorter(stoker_transform *transform, int32_t size,
                                                         int32_t max_size, stoker_filter filter,
                                                         stoker_error *error);

/* In these two, whatever lies outside the image is black. */
STOKER_API stoker_status stoker_transform_crop(stoker_transform *transform, int32_t top,
                                               int32_t left, int32_t height, int32_t width,
                                               stoker_error *error);
STOKER_API stoker_status stoker_transform_center_crop(stoker_transform *transform, int32_t height,
                                                      int32_t width, stoker_error *error);

/* `padding` may be NULL. */
STOKER_API stoker_status stoker_transform_random_crop(stoker_transform *transform, int32_t height,
                                                      int32_t width, const int32_t *padding,
                                                      int pad_if_needed, stoker_border border,
                                                      const uint8_t *fill, stoker_error *error);

STOKER_API stoker_status stoker_transform_horizontal_flip(stoker_transform *transform,
                                                          double probability, stoker_error *error);
STOKER_API stoker_status stoker_transform_vertical_flip(stoker_transform *transform,
                                                        double probability, stoker_error *error);

STOKER_API stoker_status stoker_transform_pad(stoker_transform *transform, const int32_t *padding,
                                              stoker_border border, const uint8_t *fill,
                                              stoker_error *error);

/* `degrees` and `scale` are ranges, `shear` a range across and a range down, `translate` the most
 * across and down as shares of the size, and `center` an x and a y. Any may be NULL. */
STOKER_API stoker_status stoker_transform_random_affine(
    stoker_transform *transform, const double *degrees, const double *translate,
    const double *scale, const double *shear, const double *center, stoker_filter filter,
    stoker_border border, const uint8_t *fill, stoker_error *error);

STOKER_API stoker_status stoker_transform_random_rotation(stoker_transform *transform,
                                                          const double *degrees, int expand,
                                                          const double *center,
                                                          stoker_filter filter, const uint8_t *fill,
                                                          stoker_error *error);

/* Each is a range, or NULL to leave that alone. */
STOKER_API stoker_status stoker_transform_color_jitter(stoker_transform *transform,
                                                       const double *brightness,
                                                       const double *contrast,
                                                       const double *saturation, const double *hue,
                                                       stoker_error *error);

/* Gives luma in 1 or 3 channels. */
STOKER_API stoker_status stoker_transform_grayscale(stoker_transform *transform, int32_t channels,
                                                    stoker_error *error);

/* `sigma` is a range. */
STOKER_API stoker_status stoker_transform_gaussian_blur(stoker_transform *transform,
                                                        int32_t kernel_width, int32_t kernel_height,
                                                        const double *sigma, stoker_error *error);

typedef enum {
  STOKER_ADJUST_GRAYSCALE = 0, /* keeps the number of channels */
  STOKER_ADJUST_SOLARIZE = 1,  /* the amount is the threshold, from 0 to 255 */
  STOKER_ADJUST_POSTERIZE = 2, /* the amount is the bits that are kept */
  STOKER_ADJUST_EQUALIZE = 3,
  STOKER_ADJUST_AUTOCONTRAST = 4,
  STOKER_ADJUST_SHARPNESS = 5, /* the amount is the factor */
  STOKER_ADJUST_INVERT = 6
} stoker_adjustment;

STOKER_API stoker_status stoker_transform_random_adjust(stoker_transform *transform,
                                                        stoker_adjustment adjustment, double amount,
                                                        double probability, stoker_error *error);

STOKER_API stoker_status stoker_transform_rand_augment(stoker_transform *transform,
                                                       int32_t operations, int32_t magnitude,
                                                       int32_t bins, stoker_filter filter,
                                                       const uint8_t *fill, stoker_error *error);

STOKER_API stoker_status stoker_transform_trivial_augment_wide(stoker_transform *transform,
                                                               int32_t bins, stoker_filter filter,
                                                               const uint8_t *fill,
                                                               stoker_error *error);

/* `scale` and `ratio` are ranges. `value` has `count` values, 1 or the channels, in the units that
 * the image has by then. With none, it is normal noise. */
STOKER_API stoker_status stoker_transform_random_erasing(stoker_transform *transform,
                                                         double probability, const double *scale,
                                                         const double *ratio, const double *value,
                                                         size_t count, stoker_error *error);

/* Does all of `steps`, which it copies, or none. */
STOKER_API stoker_status stoker_transform_random_apply(stoker_transform *transform,
                                                       const stoker_transform *steps,
                                                       double probability, stoker_error *error);

/* MixUp or CutMix, after all other steps: each sample is mixed with the one before it in its batch,
 * and so are the labels, which become one-hot. An alpha of 0 leaves that kind out, and with both,
 * each batch gets one of them. */
STOKER_API stoker_status stoker_transform_mix(stoker_transform *transform, double mixup_alpha,
                                              double cutmix_alpha, stoker_error *error);

/* Scales to 0..1. */
STOKER_API stoker_status stoker_transform_to_tensor(stoker_transform *transform,
                                                    stoker_error *error);

/* Scales to 0..1 if no step has yet, then subtracts and divides. `count` is 1 or the channels. */
STOKER_API stoker_status stoker_transform_normalize(stoker_transform *transform, const double *mean,
                                                    const double *std, size_t count,
                                                    stoker_error *error);

/* ---- Loaders. One thread at a time may use a loader. ----
 *
 * In a forked child, calls on the parent's loader fail with STOKER_ERROR_ARGUMENT, and closing it
 * does nothing. */

typedef struct stoker_loader stoker_loader;
typedef struct stoker_batch stoker_batch;

typedef enum {
  STOKER_SHUFFLE_NONE = 0,
  STOKER_SHUFFLE_RECORDS = 1,
  STOKER_SHUFFLE_BLOCKS = 2 /* long runs of records, mixed within a window: for slow storage */
} stoker_shuffle;

typedef enum {
  STOKER_ON_ERROR_RAISE = 0,
  STOKER_ON_ERROR_SKIP = 1 /* another record stands in for a corrupt one, and is not "valid" */
} stoker_on_error;

typedef enum { STOKER_LAYOUT_NHWC = 0, STOKER_LAYOUT_NCHW = 1 } stoker_layout;

typedef enum {
  STOKER_PAD_AUTO = 0, /* pad ranks only when shuffling */
  STOKER_PAD_NONE = 1,
  STOKER_PAD_RANKS = 2 /* repeat the epoch's first records until all ranks have as many */
} stoker_pad;

/* Both give the same bytes. */
typedef enum {
  STOKER_DECODE_AUTO = 0, /* on the GPU if batches go there, and it passes a check at start-up */
  STOKER_DECODE_CPU = 1,
  STOKER_DECODE_GPU = 2 /* needs STOKER_DEVICE_CUDA, and fails where AUTO would fall back */
} stoker_decode;

typedef struct {
  size_t struct_size;
  const stoker_transform *transform; /* NULL: whole images, which must have one size */
  /* What a batch holds, in order: stored fields, "index" (the record's number in the data set) or
   * "valid" (false for padding and substitutes). NULL: "image" and "label". */
  const char *const *fields;
  size_t field_count;
  uint64_t seed;
  int32_t batch_size; /* 1 */
  stoker_shuffle shuffle;
  int32_t drop_last;
  int32_t rank;
  int32_t world_size; /* 1 */
  stoker_pad pad;
  stoker_dtype dtype;
  stoker_layout layout;
  stoker_device device;
  int32_t device_index; /* -1: the calling thread's current GPU */
  int32_t pin_memory;
  int32_t threads;  /* 0: this process's share of the cores */
  int64_t prefetch; /* batches made ahead. 0: enough to keep the threads busy */
  /* In place of `transform`: each image and mask then gives a tensor for each of these, in order,
   * from one read. */
  const stoker_transform *const *views;
  size_t view_count;
  /* One for each record. Samples are then drawn by these weights, with replacement. */
  const double *weights;
  int64_t epoch_size; /* with `weights`: the samples of all ranks in an epoch. 0: one a record */
  /* Give "label" as this many float32, of which one is 1. -1: as many as it has classes. A field of
   * several classes always comes in that form. */
  int32_t one_hot;
  int32_t ignore_value; /* 255: what a mask gets where its image is padded */
  stoker_decode decode;
  stoker_on_error on_error;
  uint64_t gpu_scratch; /* 256 MiB: what decoding may take of the GPU's memory, beside batches */
  /* 256 MiB: the most that is held of records read ahead. With one rank, it also sets the
   * window of STOKER_SHUFFLE_BLOCKS. With several, it changes no sample, and may differ. */
  uint64_t read_ahead;
  /* The seconds that a batch may be waited for, over all calls, before it fails with
   * STOKER_ERROR_IO. 0: no limit. */
  double timeout;
  /* Nonzero: a JPEG that is resized to half its size or less is decoded at a half, a quarter or an
   * eighth of its size. That is faster, and changes pixels slightly: see docs/resampling.md. */
  int64_t scaled_idct;
} stoker_loader_options;

STOKER_API void stoker_loader_options_init(stoker_loader_options *options, size_t size);

STOKER_API stoker_status stoker_loader_create(const stoker_dataset *dataset,
                                              const stoker_loader_options *options,
                                              stoker_loader **loader, stoker_error *error);

/* Stops the threads. Batches and tensors that are still held stay intact. A thread that is stuck in
 * a read is left, after two seconds, to end by itself. */
STOKER_API void stoker_loader_close(stoker_loader *loader);

/* Gives the next batch, which the caller releases. After an epoch's last batch it returns
 * STOKER_END once, and moves on to the next epoch. If the batch isn't ready in `wait_ms`
 * (negative: no limit) it returns STOKER_AGAIN. A batch that fails is not passed over: the next
 * call tries it again. */
STOKER_API stoker_status stoker_loader_next(stoker_loader *loader, int32_t wait_ms,
                                            stoker_batch **batch, stoker_error *error);

/* Gives batch `index` of the current epoch, without moving the loader. After STOKER_AGAIN, the
 * same call takes up the same work. */
STOKER_API stoker_status stoker_loader_batch(stoker_loader *loader, int64_t index, int32_t wait_ms,
                                             stoker_batch **batch, stoker_error *error);

/* This rank's batches in a whole epoch. */
STOKER_API int64_t stoker_loader_length(const stoker_loader *loader);

STOKER_API int64_t stoker_loader_epoch(const stoker_loader *loader);

/* The batches that stoker_loader_next will give before STOKER_END. */
STOKER_API int64_t stoker_loader_remaining(const stoker_loader *loader);

/* Goes to the start of an epoch. Right after a state of that same epoch was restored, it keeps the
 * state's place, so a loop that sets each epoch resumes as it should. */
STOKER_API stoker_status stoker_loader_set_epoch(stoker_loader *loader, int64_t epoch,
                                                 stoker_error *error);

/* Gives the place after the last delivered batch, as JSON, valid until the next call on the
 * loader. It resumes any rank, with any rank count, batch size and thread count. */
STOKER_API stoker_status stoker_loader_save(stoker_loader *loader, const char **state,
                                            stoker_error *error);

/* Takes the state's seed, epoch and place. The records and the shuffle mode must be the same. */
STOKER_API stoker_status stoker_loader_restore(stoker_loader *loader, const char *state,
                                               stoker_error *error);

/* Gives counts and times since the loader was made, as a JSON object (docs/bottlenecks.md has its
 * members), valid until the next call on the loader. */
STOKER_API stoker_status stoker_loader_stats(stoker_loader *loader, const char **stats,
                                             stoker_error *error);

/* Gives the oldest warning that it has not given yet, such as a skipped record's name, or else
 * NULL. Valid until the next call on the loader. */
STOKER_API const char *stoker_loader_warning(stoker_loader *loader);

/* The batch's tensors in the order of options.fields, and then NULL. Retain one to outlive it. */
STOKER_API const stoker_tensor *stoker_batch_field(const stoker_batch *batch, size_t field);

/* Text, bytes and arrays whose first size varies have no fixed size. Their tensor above holds the
 * rows' values end to end, along its first dimension, with text and bytes as uint8. This gives an
 * int64 for each row: its length along that dimension, or -1 if the record has no value. Both are
 * in plain host memory, whatever the device. NULL for any other field. */
STOKER_API const stoker_tensor *stoker_batch_lengths(const stoker_batch *batch, size_t field);

/* Safe from any thread, also after the loader is closed. */
STOKER_API void stoker_batch_release(stoker_batch *batch);

/* ---- Packing (libstoker-pack). One thread at a time may use a writer. ---- */

typedef struct stoker_writer stoker_writer;

typedef enum {
  STOKER_STORE_FAST = 0,    /* JPEGs as tiles and PNGs as pixels, where that is exact and pays */
  STOKER_STORE_ORIGINAL = 1 /* the files' own bytes */
} stoker_store;

typedef enum {
  STOKER_LABELS_AUTO = 0,    /* by the table's values, and refused where they could be either */
  STOKER_LABELS_CLASSES = 1, /* the cells name classes */
  STOKER_LABELS_NUMBERS = 2, /* the cells are targets, stored as float32 */
  STOKER_LABELS_NONE = 3     /* there is no table, and folders make no classes */
} stoker_label_type;

typedef struct {
  int64_t packed, skipped; /* files so far */
  int64_t total;           /* files in all: -1 until known, and an estimate within a stream */
  int64_t source_bytes, stored_bytes;
} stoker_pack_progress;

typedef struct {
  size_t struct_size;
  uint64_t shard_size; /* 256 MiB. A shard holds at least one record */
  uint64_t seed;       /* of `shuffle` */
  stoker_store store;
  int32_t overwrite; /* replace a different data set that is there */
  int32_t threads;   /* 0: all cores */
  int32_t shuffle;   /* stoker_pack: store the records in a random order, not the sorted one */
  int32_t strict;    /* stoker_pack: fail at a file that can't be used, where it would skip it */
  int32_t append;    /* add to the data set that is there, which must have the same fields */
  /* Both are optional, and run on the caller's thread. `progress` is called several times a second
   * and at the end, and cancels by returning nonzero. `warn` tells what was left out, or looks
   * wrong. */
  int (*progress)(void *context, const stoker_pack_progress *progress);
  void (*warn)(void *context, const char *message);
  void *context;

  /* The rest are those of the `stoker pack` command: see docs/packing.md. Any may be NULL or 0. */
  const char *classes_from;
  const char *labels, *file_column;
  const char *const *label_columns;
  size_t label_column_count;
  const char *label_separator;
  const char *masks, *mask_suffix;
  int32_t max_side, quality; /* these two also serve a writer */
  int64_t label_type;        /* a stoker_label_type */

  /* Optional. At their ends, stoker_pack, stoker_merge and stoker_writer_commit call it for each
   * data set that they made or found made. `split` is that one's folder in `out`, such as "train",
   * or is empty if it is `out` itself. */
  void (*done)(void *context, const char *split, const stoker_pack_progress *counts);

  /* stoker_pack: pack only this part of the source, counted from 1, for stoker_merge. 0: all. */
  int32_t part, part_count;

  /* stoker_merge: remove the parts once the output is whole. A failure there is only a warning. */
  int64_t remove_parts;
} stoker_pack_options;

STOKER_API void stoker_pack_options_init(stoker_pack_options *options, size_t size);

/* Packs any source that the `stoker pack` command takes. `options` may be NULL. `source`, `labels`
 * and `masks` may be s3:// URLs, or the http(s):// URLs of single files. Here and below, `out` may
 * be an s3:// URL, for which credentials come from the AWS variables and files. */
STOKER_API stoker_status stoker_pack(const char *source, const char *out,
                                     const stoker_pack_options *options, stoker_error *error);

/* Makes one data set at `out` of the records of all these, in order, and rewrites no shard. They
 * may be URLs. Of the `options`, which may be NULL, it heeds `overwrite`, `remove_parts`,
 * `progress` and `warn`. */
STOKER_API stoker_status stoker_merge(const char *const *parts, size_t count, const char *out,
                                      const stoker_pack_options *options, stoker_error *error);

/* One field of one record. With NULL `data`, all but a class or an integer have no value. This
 * struct never grows.
 *
 *   image, mask  the bytes of a file or, if `height` is not 0, dense rows of interleaved samples
 *   class        its name or, if `data` is NULL, `number`. A name that is new joins the field's
 *                classes, after those that it was opened with, and in sorted order
 *   integer      `number`
 *   classes      uint32_t places in the field's classes
 *   array        its elements, dense
 *   text, bytes  themselves */
typedef struct {
  const void *data;
  size_t size; /* in bytes */
  int64_t number;
  int32_t height, width, channels, bits; /* 1 to 4 channels, of 8 or 16 bits */
} stoker_value;

/* Starts a data set with these fields. `options` may be NULL. A writer calls `progress` only while
 * it waits for a server, which it may do until it is closed. */
STOKER_API stoker_status stoker_writer_open(const char *out, const stoker_field *fields,
                                            size_t field_count, const stoker_pack_options *options,
                                            stoker_writer **writer, stoker_error *error);

/* Appends a record, from one value for each field. After STOKER_ERROR_SOURCE or
 * STOKER_ERROR_ARGUMENT nothing was added, and the writer can go on. After another failure it can
 * only be closed. */
STOKER_API stoker_status stoker_writer_add(stoker_writer *writer, const char *key,
                                           const stoker_value *values, stoker_error *error);

/* Makes the data set durable and visible, all at once. */
STOKER_API stoker_status stoker_writer_commit(stoker_writer *writer, stoker_error *error);

/* Without a commit, whatever was at `out` before is unchanged. */
STOKER_API void stoker_writer_close(stoker_writer *writer);

/* Draws `count` samples as a grid, and writes it as a PNG file to a path or an s3:// URL. `images`
 * is count x height x width x channels bytes. `masks`, count x height x width bytes, and `captions`
 * may be NULL. */
STOKER_API stoker_status stoker_draw_preview(const char *path, int32_t count, int32_t height,
                                             int32_t width, int32_t channels, const uint8_t *images,
                                             const uint8_t *masks, const char *const *captions,
                                             stoker_error *error);

#ifdef __cplusplus
}
#endif

#endif
