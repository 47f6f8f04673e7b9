/* Runs the operations that change values, on the CPU. All but erasing work on canvases that lie
 * between operations. Those that are given one canvas change it in place. */
#ifndef STOKER_AUGMENT_RETOUCH_H
#define STOKER_AUGMENT_RETOUCH_H

#include "augment/canvas.h"
#include "augment/ops.h"

void tone_run(plan_tone tone, const canvas *image);
void gray_run(const canvas *in, const canvas *out);
void sharpen_run(float factor, const canvas *in, const canvas *out);

stoker_status blur_run(const plan_blur *blur, const canvas *in, const canvas *out,
                       byte_buffer *scratch, stoker_error *error);

void erasing_run(const plan_erasing *erasing, const canvas *image);

#endif
