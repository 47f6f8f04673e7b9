/* `stoker preview`: draws a batch, with its labels and masks. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "trial.h"

enum { COUNT = TRIAL_OWN_OPTIONS };
enum { MOST_SAMPLES = 256, CAPTION_SIZE = 256, NUMBERS_IN_A_CAPTION = 8, IGNORED = 255 };

static const struct option OPTIONS[] = {
    {"size", required_argument, NULL, TRIAL_SIZE},
    {"augment", required_argument, NULL, TRIAL_AUGMENT},
    {"seed", required_argument, NULL, TRIAL_SEED},
    {"count", required_argument, NULL, COUNT},
    {0},
};

static const char HELP[] =
    "Draws random, augmented samples of a data set as a grid, and writes it as a PNG file. Each\n"
    "has its label under it, and its mask beside it: class 0 is dark, other classes have colours,\n"
    "and 255, which is ignored, is striped. OUT may be an s3:// URL.\n"
    "\n" TRIAL_HELP "  --count N       the number of samples (16)\n";

static uint64_t sample_count = 16;

static const char *set_option(int option, const char *value) {
  if (option != COUNT)
    return trial_set_option(option, value);
  return parse_number(value, MOST_SAMPLES, &sample_count) && sample_count
             ? NULL
             : "a number from 1 to 256";
}

typedef struct {
  char text[CAPTION_SIZE];
} caption;

static PRINTF_LIKE(2) void append(caption *caption, const char *format, ...) {
  size_t length = strlen(caption->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(caption->text + length, sizeof caption->text - length, format, arguments);
  va_end(arguments);
}

static double half_value(uint16_t bits) {
  enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS, LAST_EXPONENT = 31, BIAS = 15 };
  int exponent = bits >> FRACTION_BITS & LAST_EXPONENT, fraction = bits % ONE;
  double size =
      ldexp(exponent ? ONE + fraction : fraction, MAX(exponent, 1) - BIAS - FRACTION_BITS);
  if (exponent == LAST_EXPONENT)
    size = fraction ? NAN : INFINITY;
  return bits > INT16_MAX ? -size : size;
}

static double element_at(const stoker_tensor *array, int64_t i) {
  const void *data = array->data;
  /* clang-format off */
  switch (array->dtype) {
  case STOKER_DTYPE_FLOAT16: return half_value(((const uint16_t *)data)[i]);
  case STOKER_DTYPE_FLOAT32: return ((const float *)data)[i];
  case STOKER_DTYPE_FLOAT64: return ((const double *)data)[i];
  case STOKER_DTYPE_INT8: return ((const int8_t *)data)[i];
  case STOKER_DTYPE_INT16: return ((const int16_t *)data)[i];
  case STOKER_DTYPE_INT32: return ((const int32_t *)data)[i];
  case STOKER_DTYPE_INT64: return (double)((const int64_t *)data)[i];
  case STOKER_DTYPE_UINT16: return ((const uint16_t *)data)[i];
  case STOKER_DTYPE_UINT32: return ((const uint32_t *)data)[i];
  case STOKER_DTYPE_UINT64: return (double)((const uint64_t *)data)[i];
  default: return ((const uint8_t *)data)[i];
  }
  /* clang-format on */
}

static void append_class(caption *caption, const stoker_field *field, int64_t number) {
  if (number < 0) {
    append(caption, "no label");
    return;
  }
  append(caption, "%" PRId64, number);
  if (strcmp(caption->text, field->classes[number]) != 0)
    append(caption, ": %s", field->classes[number]);
}

static void append_label(caption *caption, const stoker_field *field, const stoker_tensor *label) {
  const int64_t *numbers = label->data;
  int64_t count = 1;
  for (int i = 0; i < label->ndim; i++)
    count *= label->shape[i];
  if (field->type == STOKER_FIELD_CLASS)
    append_class(caption, field, numbers[0]);
  else if (field->type == STOKER_FIELD_INTEGER)
    append(caption, "%" PRId64, numbers[0]);
  else if (field->type == STOKER_FIELD_CLASSES)
    for (int64_t i = 0; i < count; i++)
      append(caption, "%s%s", i ? ", " : "", field->classes[numbers[i]]);
  else if (field->type == STOKER_FIELD_ARRAY)
    for (int64_t i = 0; i < MIN(count, NUMBERS_IN_A_CAPTION); i++)
      append(caption, "%.4g ", element_at(label, i));
  else if (field->type == STOKER_FIELD_TEXT)
    append(caption, "%.*s", (int)MIN(count, CAPTION_SIZE), (const char *)label->data);
}

/* The record's label or, in a data set without labels, its key. */
static stoker_status describe(const trial *trial, int64_t index, caption *caption,
                              stoker_error *error) {
  const stoker_field *field = trial->label;
  if (!field || (field->type == STOKER_FIELD_CLASS && !field->class_count)) {
    char key[STOKER_KEY_SIZE];
    TRY(stoker_dataset_key(trial->dataset, index, key, sizeof key, error));
    append(caption, "%s", key);
    return STOKER_OK;
  }
  const stoker_tensor *label;
  TRY(stoker_dataset_value(trial->dataset, field->name, index, &label, error));
  if (!label) {
    append(caption, "no label");
    return STOKER_OK;
  }
  append_label(caption, field, label);
  stoker_tensor_release(label);
  return STOKER_OK;
}

/* Narrows 16-bit masks in place, so that no other class becomes 0 or the ignored value. */
static const uint8_t *mask_bytes(const stoker_tensor *masks) {
  uint8_t *bytes = masks->data;
  if (masks->dtype != STOKER_DTYPE_UINT16)
    return bytes;
  for (int64_t i = 0; i < masks->shape[0] * masks->shape[1] * masks->shape[2]; i++) {
    int number = load_u16(bytes + i * sizeof(uint16_t));
    bytes[i] = number <= IGNORED ? number : (number - 1) % (IGNORED - 1) + 1;
  }
  return bytes;
}

static stoker_status draw(const trial *trial, const stoker_batch *batch, const char *path,
                          stoker_error *error) {
  static caption captions[MOST_SAMPLES];
  const char *texts[MOST_SAMPLES];
  const int64_t *indices = stoker_batch_field(batch, TRIAL_INDICES)->data;
  const stoker_tensor *images = stoker_batch_field(batch, TRIAL_IMAGES);
  int32_t count = (int32_t)images->shape[0];
  for (int32_t i = 0; i < count; i++) {
    TRY(describe(trial, indices[i], &captions[i], error));
    texts[i] = captions[i].text;
  }
  const uint8_t *masks = trial->mask ? mask_bytes(stoker_batch_field(batch, TRIAL_MASKS)) : NULL;
  TRY(stoker_draw_preview(path, count, trial->size, trial->size, (int32_t)images->shape[3],
                          images->data, masks, texts, error));
  print_text(path);
  printf(": %d sample%s at %d x %d, by %s\n", count, plural(count, "s"), trial->size, trial->size,
         trial->augmentation);
  return STOKER_OK;
}

static int run(char *const *operands) {
  stoker_loader_options options;
  stoker_loader_options_init(&options, sizeof options);
  options.batch_size = (int32_t)sample_count;
  options.prefetch = 1;
  options.shuffle = STOKER_SHUFFLE_RECORDS;
  trial trial;
  stoker_batch *batch = NULL;
  stoker_error error;
  stoker_status status = trial_open(&trial, operands[0], &options, &error);
  if (status == STOKER_OK)
    status = stoker_loader_next(trial.loader, -1, &batch, &error);
  if (status == STOKER_OK)
    status = draw(&trial, batch, operands[1], &error);
  stoker_batch_release(batch);
  trial_close(&trial);
  return exit_status_for(status, &error);
}

const command preview_command = {
    .name = "preview",
    .summary = "draw a grid of augmented samples as a PNG file",
    .operands = "DATASET OUT",
    .operand_count = 2,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
