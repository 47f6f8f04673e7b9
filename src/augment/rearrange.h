/* The operations that only move pixels. Their input is a canvas of bytes in the NCHW layout. */
#ifndef STOKER_AUGMENT_REARRANGE_H
#define STOKER_AUGMENT_REARRANGE_H

#include "augment/canvas.h"
#include "augment/plan.h"

stoker_status pad_run(const plan_pad *pad, const canvas *in, const canvas *out,
                      byte_buffer *scratch, stoker_error *error);

/* Its output is such a canvas too. */
stoker_status zoom_run(const plan_zoom *zoom, const canvas *in, const canvas *out,
                       byte_buffer *scratch, stoker_error *error);

stoker_status transpose_run(const canvas *in, const canvas *out, byte_buffer *scratch,
                            stoker_error *error);

#endif
