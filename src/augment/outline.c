#include "augment/outline.h"

#include "base/bytes.h"

enum { CHANNELS_VARY = -1 };

typedef struct {
  int32_t width, height; /* unless it is exact, the least that they can be */
  bool exact;
  int channels;
  const char *cause; /* the step whose draws made the size vary */
} outline;

rect shorter_resized(const step *step, int32_t width, int32_t height) {
  int64_t shorter = step->shorter.size, max_size = step->shorter.max_size;
  int64_t longer = shorter * MAX(width, height) / MIN(width, height);
  if (max_size && longer > max_size) {
    shorter = MAX(max_size * shorter / longer, 1);
    longer = max_size;
  }
  longer = MIN(longer, MAX_SCALED_SIDE + 1);
  return (rect){0, 0, (int32_t)(width <= height ? shorter : longer),
                (int32_t)(width <= height ? longer : shorter)};
}

/* A crop rounds half to even. Padding puts the odd pixel after the image. */
static int32_t centred(int32_t size, int32_t kept) {
  return kept > size ? -((kept - size) / 2) : (int32_t)rint((size - kept) / 2.0);
}

rect fixed_window(const step *step, int32_t width, int32_t height) {
  if (step->kind == STEP_CROP)
    return (rect){step->crop.left, step->crop.top, step->width, step->height};
  return (rect){centred(width, step->width), centred(height, step->height), step->width,
                step->height};
}

affine rotation_by(const step *step, double angle, point *size) {
  affine map = affine_rotation(angle, warp_centre(step, *size));
  if (!step->warp.expand)
    return map;
  bool transposes = map.across.x == 0 && !step->warp.has_centre;
  point wider = transposes ? (point){size->y, size->x} : affine_bounds(&map, *size);
  map.origin = affine_apply(&map, (point){(size->x - wider.x) / 2, (size->y - wider.y) / 2});
  *size = wider;
  return map;
}

static stoker_status follow_shorter(outline *image, const step *step, stoker_error *error) {
  if (!image->exact) {
    image->width = image->height = step->shorter.max_size ? 1 : step->shorter.size;
    return STOKER_OK;
  }
  rect size = shorter_resized(step, image->width, image->height);
  if (MAX(size.width, size.height) > MAX_SCALED_SIDE)
    return REFUSE(error, "Resize(%d) makes an image of %d x %d too long. Give it a max_size.",
                  step->shorter.size, image->width, image->height);
  image->width = size.width;
  image->height = size.height;
  return STOKER_OK;
}

static void follow_expansion(outline *image, const step *step) {
  range degrees = step->warp.degrees;
  if (image->exact && degrees.least == degrees.most) {
    point size = {image->width, image->height};
    rotation_by(step, degrees.least, &size);
    image->width = (int32_t)fmin(size.x, MAX_SCALED_SIDE);
    image->height = (int32_t)fmin(size.y, MAX_SCALED_SIDE);
    return;
  }
  image->cause = image->exact ? "RandomRotation with expand" : image->cause;
  image->width = image->height = MIN(image->width, image->height);
  image->exact = false;
}

static stoker_status check_fixed_crop(const outline *image, const step *step, stoker_error *error) {
  rect window = fixed_window(step, image->width, image->height);
  if (step->normalizations_before &&
      (window.x < 0 || window.y < 0 || window.x + window.width > image->width ||
       window.y + window.height > image->height))
    return REFUSE(error, "a crop after Normalize would pad this image. Put Normalize last.");
  return STOKER_OK;
}

static stoker_status check_random_crop(const outline *image, const step *step,
                                       stoker_error *error) {
  rect room = padded_window(step, image->width, image->height);
  if ((step->width > room.width || step->height > room.height) && !step->padding.if_needed)
    return REFUSE(error,
                  "RandomCrop to %d x %d doesn't fit an image %s %d x %d. Resize it first, or pass "
                  "pad_if_needed.",
                  step->width, step->height, image->exact ? "of" : "that may be as small as",
                  image->width, image->height);
  return STOKER_OK;
}

static stoker_status check_count(const outline *image, const char *name, int count,
                                 stoker_error *error) {
  if (count > 1 && image->channels == CHANNELS_VARY)
    return REFUSE(error, "%s has %d values, but RandomApply makes the channels vary", name, count);
  if (count > 1 && image->channels && count != image->channels)
    return REFUSE(error,
                  "%s has %d values for an image of %d channel%s. Give it one value, or one for "
                  "each channel.",
                  name, count, image->channels, image->channels == 1 ? "" : "s");
  return STOKER_OK;
}

/* The builder can't check the values: RandomApply may yet put the step after Normalize. */
static stoker_status check_erasing(const outline *image, const step *step, stoker_error *error) {
  for (int i = 0; i < step->erasing.count && !step->after_scaling; i++)
    if (step->erasing.value[i] < 0 || step->erasing.value[i] > 255)
      return REFUSE(error, "RandomErasing: before ToTensor, a value must be from 0 to 255, not %g",
                    step->erasing.value[i]);
  return check_count(image, step->name, step->erasing.count, error);
}

static stoker_status follow_step(outline *image, const step *step, stoker_error *error) {
  switch (step->kind) {
  case STEP_RESIZE_SHORTER:
    return follow_shorter(image, step, error);
  case STEP_CROP:
  case STEP_CENTER_CROP:
    TRY(check_fixed_crop(image, step, error));
    break;
  case STEP_RANDOM_CROP:
    TRY(check_random_crop(image, step, error));
    break;
  case STEP_PAD: {
    rect padded = padded_window(step, image->width, image->height);
    image->width = padded.width;
    image->height = padded.height;
    break;
  }
  case STEP_ROTATION:
    if (step->warp.expand)
      follow_expansion(image, step);
    break;
  case STEP_GRAYSCALE:
    image->channels = image->channels ? step->channels : 0;
    break;
  case STEP_ERASING:
    return check_erasing(image, step, error);
  default:
    break;
  }
  if (step->width)
    *image = (outline){step->width, step->height, true, image->channels, NULL};
  return STOKER_OK;
}

static outline either(outline skipped, outline applied) {
  return (outline){MIN(skipped.width, applied.width), MIN(skipped.height, applied.height),
                   skipped.exact && applied.exact && skipped.width == applied.width &&
                       skipped.height == applied.height,
                   skipped.channels == applied.channels ? skipped.channels : CHANNELS_VARY,
                   skipped.cause ? skipped.cause : "RandomApply"};
}

static stoker_status follow_steps(outline *image, const step *steps, int count,
                                  stoker_error *error) {
  for (const step *step = steps; step < steps + count; step++) {
    if (step->kind != STEP_APPLY) {
      TRY(follow_step(image, step, error));
      continue;
    }
    if (step->probability > 0) {
      outline applied = *image;
      TRY(follow_steps(&applied, step + 1, step->applied, error));
      *image = step->probability < 1 ? either(*image, applied) : applied;
      image->cause = image->exact ? NULL : image->cause;
    }
    step += step->applied;
  }
  return STOKER_OK;
}

stoker_status transform_check(const stoker_transform *transform, int32_t width, int32_t height,
                              int channels, stoker_error *error) {
  outline image = {width, height, true, channels, NULL};
  TRY(follow_steps(&image, transform->steps, transform->step_count, error));
  if (!image.exact)
    return REFUSE(error,
                  "%s makes the size vary from draw to draw, and a batch needs one size. Follow it "
                  "with a transform that sets it, such as Resize((h, w)) or CenterCrop.",
                  image.cause);
  if (image.channels == CHANNELS_VARY)
    return REFUSE(error, "Grayscale in RandomApply makes the channels vary from draw to draw, and "
                         "a batch needs one number of them. Use RandomGrayscale.");
  return check_count(&image, "Normalize", transform->normalized_channels, error);
}

bool transform_fits_all_sizes(const stoker_transform *transform) {
  outline image = {.width = 1, .height = 1};
  return follow_steps(&image, transform->steps, transform->step_count, NULL) == STOKER_OK &&
         image.exact;
}
