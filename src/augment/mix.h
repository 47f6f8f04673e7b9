/* MixUp and CutMix, which work on a finished batch: each sample takes some of the one before it,
 * and the first takes some of the last. */
#ifndef STOKER_AUGMENT_MIX_H
#define STOKER_AUGMENT_MIX_H

#include "augment/canvas.h"
#include "augment/transform.h"
#include "codec/rect.h"

typedef struct {
  float weight; /* the share of a sample's own label */
  bool cuts;    /* CutMix, and not MixUp */
  rect box;     /* what CutMix takes, which may be nothing */
} mix_plan;

/* Draws for a batch of images of this size, where transform_mixes. */
mix_plan mix_draw(const stoker_transform *transform, uint64_t key, int32_t width, int32_t height);

/* Mixes `rows` samples in place, which lie one after another. They have the size that was drawn
 * for. CutMix may also be given their masks. */
stoker_status mix_run(const mix_plan *mix, const canvas *first_sample, int32_t rows,
                      byte_buffer *scratch, stoker_error *error);

#endif
