/* RandAugment and TrivialAugmentWide, which draw from the same operations at different strengths.
 */
#ifndef STOKER_AUGMENT_POLICY_H
#define STOKER_AUGMENT_POLICY_H

#include "augment/plan.h"

void policy_draw(plan *plan, const step *step, random_stream *random);

#endif
