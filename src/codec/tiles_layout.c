#include "codec/tiles_layout.h"

enum { TABLE_AS_BEFORE, TABLE_OF_BYTES, TABLE_OF_WORDS };

static bool steps_are_known(int component_count, int step_x, int step_y) {
  if (component_count == 1)
    return step_x == 1 && step_y == 1;
  bool halved = (step_x == 1 || step_x == 2) && (step_y == 1 || step_y == 2);
  return component_count == 3 && (halved || (step_x == 4 && step_y == 1));
}

bool tiles_layout_init(tiles_layout *layout, int32_t width, int32_t height, int component_count,
                       int step_x, int step_y) {
  if (!steps_are_known(component_count, step_x, step_y))
    return false;
  layout->component_count = component_count;
  layout->step_x = step_x;
  layout->step_y = step_y;
  layout->repeats_chroma = false;
  layout->band_count = (int32_t)divide_up(height, TILE_HEIGHT * step_y);
  for (int c = 0; c < component_count; c++) {
    tiles_component *component = &layout->components[c];
    component->width = (int32_t)divide_up(width, c ? step_x : 1);
    component->height = (int32_t)divide_up(height, c ? step_y : 1);
    component->tiles_across = (int32_t)divide_up(component->width, TILE_WIDTH);
  }
  return true;
}

static int table_kind(const tiles_layout *layout, int c) {
  const uint16_t *quant = layout->components[c].quant;
  if (c > 0 && !memcmp(quant, layout->components[c - 1].quant, TILE_COEFFICIENTS * sizeof *quant))
    return TABLE_AS_BEFORE;
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    if (quant[k] > UINT8_MAX)
      return TABLE_OF_WORDS;
  return TABLE_OF_BYTES;
}

/* A table's kind is also the size of its entries. */

size_t tiles_write_preamble(const tiles_layout *layout, uint8_t preamble[TILES_MAX_PREAMBLE]) {
  uint8_t *to = preamble;
  *to++ = layout->step_x;
  *to++ = layout->step_y;
  for (int c = 0; c < layout->component_count; c++) {
    int kind = table_kind(layout, c);
    *to++ = kind;
    for (int k = 0; k < TILE_COEFFICIENTS; k++, to += kind)
      memcpy(to, &layout->components[c].quant[k], kind);
  }
  return to - preamble;
}

static bool read_tables(tiles_layout *layout, const uint8_t *from, const uint8_t *end) {
  for (int c = 0; c < layout->component_count; c++) {
    if (from == end)
      return false;
    int kind = *from++;
    if (kind > TABLE_OF_WORDS || (kind == TABLE_AS_BEFORE && c == 0) ||
        end - from < kind * TILE_COEFFICIENTS)
      return false;
    uint16_t *quant = layout->components[c].quant;
    if (kind == TABLE_OF_BYTES)
      for (int k = 0; k < TILE_COEFFICIENTS; k++)
        quant[k] = from[k];
    else
      memcpy(quant, kind == TABLE_OF_WORDS ? (const void *)from : layout->components[c - 1].quant,
             TILE_COEFFICIENTS * sizeof *quant);
    from += kind * TILE_COEFFICIENTS;
  }
  return from == end;
}

stoker_status tiles_read_layout(tiles_layout *layout, const image_info *info, const section *data,
                                stoker_error *error) {
  byte_span preamble = data->preamble;
  if (preamble.size < 2 ||
      !tiles_layout_init(layout, (int32_t)info->width, (int32_t)info->height, info->channels,
                         preamble.data[0], preamble.data[1]) ||
      !read_tables(layout, preamble.data + 2, preamble.data + preamble.size))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the preamble of its tiles is malformed");
  if (data->chunk_count != (uint32_t)layout->band_count)
    return FAIL(error, STOKER_ERROR_CORRUPT, "it has %u bands of tiles where its size needs %d",
                data->chunk_count, layout->band_count);
  return STOKER_OK;
}

tiles_band tiles_band_at(const tiles_layout *layout, int32_t band) {
  tiles_band found;
  found.row_count = found.tile_count = 0;
  for (int c = 0; c < layout->component_count; c++) {
    const tiles_component *component = &layout->components[c];
    int rows = c ? 1 : layout->step_y;
    for (int32_t y = band * rows; y < (band + 1) * rows && y * TILE_HEIGHT < component->height;
         y++) {
      found.rows[found.row_count++] = (tile_row){c, y, found.tile_count};
      found.tile_count += component->tiles_across;
    }
  }
  found.group_count = (int32_t)divide_up(found.tile_count, TILES_IN_GROUP);
  return found;
}

/* As libjpeg-turbo has it: chroma that is half size both ways is halved once less, in place of
 * being upsampled, and single samples are not interpolated. */
int tiles_reduce(tiles_layout *layout, int reduction) {
  if (!reduction)
    return 0;
  const tiles_component *luma = &layout->components[0];
  bool keeps = layout->step_x == 2 && layout->step_y == 2;
  tiles_layout_init(layout, (int32_t)divide_up(luma->width, 1 << reduction),
                    (int32_t)divide_up(luma->height, 1 << reduction), layout->component_count,
                    layout->step_x >> keeps, layout->step_y >> keeps);
  layout->repeats_chroma = reduction == MOST_REDUCTION;
  return reduction - keeps;
}

bool tiles_smooth_x(const tiles_layout *layout) {
  return !layout->repeats_chroma && layout->step_x == 2 && layout->components[1].width > 2;
}

bool tiles_smooth_y(const tiles_layout *layout) {
  return !layout->repeats_chroma && layout->step_y == 2 &&
         (layout->step_x == 1 || tiles_smooth_x(layout));
}

rect tiles_samples_under(const tiles_layout *layout, int component, rect crop) {
  if (component == 0)
    return crop;
  /* Interpolation reaches the sample of the next pixel outward. */
  const tiles_component *chroma = &layout->components[component];
  int reach_x = tiles_smooth_x(layout), reach_y = tiles_smooth_y(layout);
  int32_t left = MAX(crop.x - reach_x, 0) / layout->step_x;
  int32_t top = MAX(crop.y - reach_y, 0) / layout->step_y;
  int32_t right = MIN((crop.x + crop.width - 1 + reach_x) / layout->step_x, chroma->width - 1);
  int32_t bottom = MIN((crop.y + crop.height - 1 + reach_y) / layout->step_y, chroma->height - 1);
  return (rect){left, top, right - left + 1, bottom - top + 1};
}

void tiles_bands_under(const tiles_layout *layout, rect crop, int32_t tile_height, int32_t *first,
                       int32_t *last) {
  /* The last component has one row of tiles in each band, and reaches at least as far as luma. */
  rect samples = tiles_samples_under(layout, layout->component_count - 1, crop);
  *first = samples.y / tile_height;
  *last = (samples.y + samples.height - 1) / tile_height;
}

stoker_status tiles_fail_band(int32_t band, stoker_error *error) {
  return FAIL(error, STOKER_ERROR_CORRUPT, "band %d of its tiles is malformed", band);
}
