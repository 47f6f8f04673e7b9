#include "pictures.h"

picture any_picture(random_stream *random, int channels) {
  picture made = {.channels = channels};
  made.width = draw_whole(random, 1, 40);
  made.height = draw_whole(random, 1, 40);
  test_content content = draw_whole(random, TEST_PHOTO, TEST_FLAT);
  made.bytes = test_samples(made.width, made.height, channels, content, random_next(random));
  return made;
}

plan_input input_of(const picture *image) {
  return (plan_input){image->width, image->height, 1, .channels = image->channels};
}

typedef struct {
  const picture *image;
  rect left;
} picture_rows;

static stoker_status next_row(void *context, uint8_t *row, size_t stride, stoker_error *error) {
  (void)error;
  picture_rows *rows = context;
  assert_true(rows->left.height-- > 0);
  for (int channel = 0; channel < rows->image->channels; channel++, row += stride) {
    /* A decoder may write over the slack too. */
    memset(row + rows->left.width, 0xA5, ROW_SLACK);
    for (int32_t x = 0; x < rows->left.width; x++)
      row[x] = pixel_at(rows->image, rows->left.x + x, rows->left.y)[channel];
  }
  rows->left.y++;
  return STOKER_OK;
}

canvas run_plan(const plan *plan, const picture *image, stoker_layout layout,
                const value_map *map) {
  const plan_op *last = plan_last(plan);
  canvas out = {NULL, last->width, last->height, layout, map, last->channels, 0};
  out.data = test_allocate(canvas_size(&out));
  picture_rows rows = {image, view_source(&plan->ops[0].view)};
  plan_runner runner = {0};
  assert_ok(
      plan_run(&runner, plan, &(row_source){next_row, &rows, image->channels, NULL}, &out, NULL));
  plan_runner_free(&runner);
  return out;
}

picture transformed_as(plan_input input, const picture *image, const stoker_transform *transform,
                       uint64_t key) {
  plan plan;
  stoker_error error;
  if (plan_draw(&plan, transform, &input, key, &error) != STOKER_OK)
    fail_msg("%s", error.message);
  canvas out = run_plan(&plan, image, STOKER_LAYOUT_NHWC, NULL);
  return (picture){out.width, out.height, out.channels, out.data};
}
