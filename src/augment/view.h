/* Runs a view on the CPU. It pulls input rows as it needs them, and holds only those under the
 * filter, so a large photo takes little memory. All zeros is an unused runner. */
#ifndef STOKER_AUGMENT_VIEW_H
#define STOKER_AUGMENT_VIEW_H

#include "augment/canvas.h"
#include "augment/plan.h"
#include "codec/decoder.h"

/* Gives the rows of view_source, from the top, as image_decoder_row does: plane p at `row + p *
 * plane_stride`, with ROW_SLACK bytes after each that may be overwritten. */
typedef struct {
  stoker_status (*next)(void *context, uint8_t *row, size_t plane_stride, stoker_error *error);
  void *context;
  int planes; /* the image's channels, or 1 for gray that is to be repeated */
  /* If not NULL, the one plane's rows lie here with no gaps, and may be taken in place of `next`.
   */
  const uint8_t *dense;
} row_source;

/* A `next` whose context is an image_decoder. */
static inline stoker_status next_decoded_row(void *decoder, uint8_t *row, size_t plane_stride,
                                             stoker_error *error) {
  return image_decoder_row(decoder, row, plane_stride, error);
}

typedef struct {
  filter across, down;
  byte_buffer rows, ring;
} view_runner;

stoker_status view_run(view_runner *runner, const plan_view *view, const row_source *source,
                       const canvas *out, stoker_error *error);

void view_runner_free(view_runner *runner);

#endif
