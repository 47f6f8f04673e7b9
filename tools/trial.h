/* What `stoker bench` and `stoker preview` share: a shuffled loader with a common augmentation. */
#ifndef STOKER_TOOLS_TRIAL_H
#define STOKER_TOOLS_TRIAL_H

#include "command.h"

/* The values of the shared options. A command numbers its own from TRIAL_OWN_OPTIONS on. */
enum { TRIAL_SIZE = 1, TRIAL_AUGMENT, TRIAL_SEED, TRIAL_OWN_OPTIONS };

#define TRIAL_HELP                                                                                 \
  "  --size N        the side of a sample (224, or the first image's shorter side if less)\n"      \
  "  --augment NAME  crop (the default) is RandomResizedCrop and a flip, and trivial adds\n"       \
  "                  TrivialAugmentWide. none only resizes, and crops the centre\n"                \
  "  --seed N        decides the order and the random values (0)\n"

typedef struct {
  stoker_dataset *dataset;
  char *name; /* fit to print: a URL has lost its password and query */
  const stoker_field *image, *mask, *label; /* the last two may be NULL */
  int32_t size;
  const char *augmentation; /* in words */
  stoker_loader *loader;    /* gives "index", the image, and the mask if there is one */
} trial;

enum { TRIAL_INDICES, TRIAL_IMAGES, TRIAL_MASKS }; /* in a batch */

/* As a command's set_option, for the shared options. */
const char *trial_set_option(int option, const char *value);

/* The transform, the fields and the seed are its own, not those of `options`. Close it even after
 * a failure. */
stoker_status trial_open(trial *trial, const char *path, const stoker_loader_options *options,
                         stoker_error *error);

void trial_close(trial *trial);

#endif
