/* Trains softmax regression on small crops of a data set, and prints each epoch's loss.
 *
 *     train DATASET */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <stoker/stoker.h>

enum { SIDE = 16, INPUTS = SIDE * SIDE * 3, BATCH_SIZE = 32, EPOCHS = 10 };

static const float LEARNING_RATE = 0.001F;

/* The model is one of these for each class. */
typedef struct {
  float weights[INPUTS];
  float bias;
  float score; /* of the latest image */
} class_unit;

typedef struct {
  double loss;
  int64_t correct, images;
} epoch_totals;

/* Scores every class, and gives the best. */
static int64_t predict(class_unit *units, int64_t classes, const float *image) {
  int64_t best = 0;
  for (int64_t c = 0; c < classes; c++) {
    float score = units[c].bias;
    for (int i = 0; i < INPUTS; i++) {
      score += units[c].weights[i] * image[i];
    }
    units[c].score = score;
    best = score > units[best].score ? c : best;
  }
  return best;
}

/* One step of gradient descent on the cross-entropy of one image. */
static void learn(class_unit *units, int64_t classes, const float *image, int64_t label,
                  epoch_totals *totals) {
  int64_t best = predict(units, classes, image);
  float sum = 0;
  for (int64_t c = 0; c < classes; c++) {
    sum += expf(units[c].score - units[best].score);
  }
  float log_sum = units[best].score + logf(sum);

  for (int64_t c = 0; c < classes; c++) {
    float step = LEARNING_RATE * ((float)(c == label) - expf(units[c].score - log_sum));
    for (int i = 0; i < INPUTS; i++) {
      units[c].weights[i] += step * image[i];
    }
    units[c].bias += step;
  }
  totals->loss += log_sum - units[label].score;
  totals->correct += best == label;
  totals->images++;
}

static stoker_status run_epoch(stoker_loader *loader, class_unit *units, int64_t classes,
                               epoch_totals *totals, stoker_error *error) {
  stoker_batch *batch = NULL;
  stoker_status status;
  while ((status = stoker_loader_next(loader, -1, &batch, error)) == STOKER_OK) {
    const stoker_tensor *images = stoker_batch_field(batch, 0);
    const float *pixels = images->data;
    const int64_t *labels = stoker_batch_field(batch, 1)->data;
    for (int64_t row = 0; row < images->shape[0]; row++) {
      if (labels[row] >= 0) { /* -1 is a record with no class */
        learn(units, classes, pixels + row * INPUTS, labels[row], totals);
      }
    }
    stoker_batch_release(batch);
  }
  return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status train(stoker_loader *loader, int64_t classes, stoker_error *error) {
  class_unit *units = calloc((size_t)classes, sizeof *units);
  if (!units) {
    *error = (stoker_error){"There is no memory for the model."};
    return STOKER_ERROR_MEMORY;
  }
  stoker_status status = STOKER_OK;
  for (int epoch = 1; epoch <= EPOCHS && status == STOKER_OK; epoch++) {
    epoch_totals totals = {0};
    status = run_epoch(loader, units, classes, &totals, error);
    if (status == STOKER_OK) {
      printf("epoch %d: loss %.4f, %" PRId64 " of %" PRId64 " right\n", epoch,
             totals.loss / (double)totals.images, totals.correct, totals.images);
    }
  }
  free(units);
  return status;
}

static stoker_status create_loader(const stoker_dataset *dataset, stoker_loader **loader,
                                   stoker_error *error) {
  const double mean = 0.5;
  const double std = 0.25;
  stoker_transform *transform = NULL;
  stoker_status status = stoker_transform_create(&transform, error);
  if (status == STOKER_OK) {
    status = stoker_transform_random_resized_crop(transform, SIDE, SIDE, 0.7, 1.0, 3.0 / 4, 4.0 / 3,
                                                  STOKER_FILTER_BILINEAR, error);
  }
  if (status == STOKER_OK) {
    status = stoker_transform_horizontal_flip(transform, 0.5, error);
  }
  if (status == STOKER_OK) {
    status = stoker_transform_normalize(transform, &mean, &std, 1, error);
  }
  if (status == STOKER_OK) {
    stoker_loader_options options;
    stoker_loader_options_init(&options, sizeof options);
    options.transform = transform;
    options.batch_size = BATCH_SIZE;
    options.shuffle = STOKER_SHUFFLE_RECORDS;
    status = stoker_loader_create(dataset, &options, loader, error);
  }
  stoker_transform_destroy(transform);
  return status;
}

static size_t count_classes(const stoker_dataset *dataset) {
  const stoker_field *field;
  for (size_t i = 0; (field = stoker_dataset_field(dataset, i)); i++)
    if (field->type == STOKER_FIELD_CLASS && strcmp(field->name, "label") == 0)
      return field->class_count;
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: train DATASET\n");
    return 2;
  }
  stoker_error error;
  stoker_dataset *dataset = NULL;
  stoker_loader *loader = NULL;
  stoker_status status = stoker_dataset_open(argv[1], NULL, &dataset, &error);
  size_t classes = status == STOKER_OK ? count_classes(dataset) : 0;
  if (status == STOKER_OK && classes == 0) {
    error = (stoker_error){"The data set has no classes. Pack a folder of class folders."};
    status = STOKER_ERROR_ARGUMENT;
  }
  if (status == STOKER_OK) {
    status = create_loader(dataset, &loader, &error);
  }
  if (status == STOKER_OK) {
    status = train(loader, classes, &error);
  }
  if (status != STOKER_OK) {
    fprintf(stderr, "train: %s\n", error.message);
  }
  stoker_loader_close(loader);
  stoker_dataset_close(dataset);
  return status == STOKER_OK ? 0 : 1;
}
