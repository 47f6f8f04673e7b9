#include "codec/tiles_decoder.h"

_Static_assert(TILE_MAX_SIZE + TILE_SLACK <= CHUNK_SLACK, "a tile is checked after it is read");

/* Room before a row for the repeated edge sample, which keeps tiles aligned. */
enum { LEFT_MARGIN = 64 };

static size_t plane_size(const tiles_plane *plane) {
  return LEFT_MARGIN + (plane->band_height + 1) * plane->stride;
}

static stoker_status place_planes(tiles_decoder *decoder, stoker_error *error) {
  const tiles_layout *layout = &decoder->layout;
  /* Upsampling starts and ends at whole chroma samples, so it makes a few more than the crop. */
  size_t upsampled_size = row_stride(decoder->crop.width + 2 * layout->step_x);
  size_t size = 2 * upsampled_size;
  for (int c = 0; c < layout->component_count; c++) {
    tiles_plane *plane = &decoder->planes[c];
    rect needed = plane->needed = tiles_samples_under(layout, c, decoder->crop);
    int32_t tile_width = TILE_WIDTH >> plane->reduction;
    plane->first_tile = needed.x / tile_width;
    plane->left = plane->first_tile * tile_width;
    plane->tile_count = (needed.x + needed.width - 1) / tile_width - plane->first_tile + 1;
    plane->band_height = (TILE_HEIGHT >> plane->reduction) * (c ? 1 : decoder->stored.step_y);
    plane->stride = row_stride(plane->tile_count * tile_width);
    size += sizeof *plane->scale + plane_size(plane);
  }
  TRY(buffer_reserve(&decoder->memory, size, error));

  uint8_t *next = decoder->memory.data;
  for (int c = 0; c < layout->component_count; c++) {
    tiles_plane *plane = &decoder->planes[c];
    plane->scale = (tile_scale *)next;
    next += sizeof *plane->scale;
    plane->samples = next + LEFT_MARGIN + plane->stride;
    next += plane_size(plane);
    decoder->dsp->scale_tiles(plane->scale, layout->components[c].quant);
  }
  decoder->upsampled[0] = next;
  decoder->upsampled[1] = next + upsampled_size;
  return STOKER_OK;
}

/* It has one row of tiles in each band, and reaches at least as far as luma. */
static const tiles_plane *last_plane(const tiles_decoder *decoder) {
  return &decoder->planes[decoder->layout.component_count - 1];
}

stoker_status tiles_decoder_start(tiles_decoder *decoder, const section *data,
                                  const image_info *info, rect crop, int reduction, int *planes,
                                  stoker_error *error) {
  TRY(tiles_read_layout(&decoder->stored, info, data, error));
  decoder->layout = decoder->stored;
  decoder->planes[0].reduction = reduction;
  decoder->planes[1].reduction = decoder->planes[2].reduction =
      tiles_reduce(&decoder->layout, reduction);
  decoder->dsp = dsp_best();
  if (!decoder->room.data) {
    TRY(buffer_reserve(&decoder->room, sizeof(tile_room), error));
    tile_room_init((tile_room *)decoder->room.data);
  }
  decoder->data = *data;
  decoder->smooth_x = tiles_smooth_x(&decoder->layout);
  decoder->smooth_y = tiles_smooth_y(&decoder->layout);
  decoder->crop = crop;
  decoder->y = crop.y;
  *planes = decoder->layout.component_count;
  TRY(place_planes(decoder, error));
  int32_t first_band;
  tiles_bands_under(&decoder->layout, crop, last_plane(decoder)->band_height, &first_band,
                    &decoder->last_band);
  decoder->band = first_band - 1;
  return STOKER_OK;
}

/* Interpolation takes the last real sample for the one beyond it, never the block's padding. */
static void repeat_edges(const tiles_plane *plane, const tiles_component *component) {
  int32_t end = component->width - plane->left;
  uint8_t *row = plane->samples;
  for (int y = 0; y < plane->band_height; y++, row += plane->stride) {
    row[-1] = row[0];
    if (end <= plane->tile_count * TILE_WIDTH >> plane->reduction)
      row[end] = row[end - 1];
  }
}

static bool decode_tile_row(const tiles_decoder *decoder, tile_cursor *cursor, tile_row row) {
  const tiles_plane *plane = &decoder->planes[row.component];
  int32_t height = TILE_HEIGHT >> plane->reduction, top = row.y * height;
  if (top + height <= plane->needed.y || top >= plane->needed.y + plane->needed.height)
    return true;

  tile_run run = {.first = row.first_tile + plane->first_tile,
                  .count = plane->tile_count,
                  .reduction = plane->reduction,
                  .scale = plane->scale,
                  .room = (tile_room *)decoder->room.data,
                  .out =
                      plane->samples + (top - decoder->band * plane->band_height) * plane->stride,
                  .stride = plane->stride};
  if (!decoder->dsp->decode_tiles(decoder->dsp, &run, cursor))
    return false;
  if (row.component && decoder->smooth_x)
    repeat_edges(plane, &decoder->layout.components[row.component]);
  return true;
}

static stoker_status decode_next_band(tiles_decoder *decoder, stoker_error *error) {
  /* The rows on both sides of a band's edge need chroma from the other side. */
  for (int c = 0; decoder->smooth_y && c < decoder->layout.component_count; c++) {
    const tiles_plane *plane = &decoder->planes[c];
    uint8_t *before = plane->samples - plane->stride - 1;
    memcpy(before, before + plane->band_height * plane->stride, plane->stride);
  }

  byte_span chunk;
  TRY(section_chunk(&decoder->data, ++decoder->band, decoder->last_band, &chunk, error));
  tiles_band band = tiles_band_at(&decoder->stored, decoder->band);
  tile_cursor cursor = tile_cursor_start(chunk, band.group_count);
  for (int i = 0; i < band.row_count; i++)
    if (!decode_tile_row(decoder, &cursor, band.rows[i]))
      return tiles_fail_band(decoder->band, error);
  return STOKER_OK;
}

static const uint8_t *sample_at(const tiles_decoder *decoder, int c, int32_t x, int32_t y) {
  const tiles_plane *plane = &decoder->planes[c];
  return plane->samples + (y - decoder->band * plane->band_height) * (ptrdiff_t)plane->stride +
         (x - plane->left);
}

/* The chroma of each pixel in the current row, from the nearer and the farther row of samples. */
static const uint8_t *chroma_row(const tiles_decoder *decoder, int c, int32_t near_y,
                                 int32_t far_y) {
  int shift = decoder->layout.step_x / 2; /* of 1, 2 or 4 */
  int32_t x = decoder->crop.x >> shift, width = decoder->crop.width;
  int32_t phase = decoder->crop.x - (x << shift);
  const uint8_t *near = sample_at(decoder, c, x, near_y), *far = sample_at(decoder, c, x, far_y);
  uint8_t *out = decoder->upsampled[c - 1];
  if (decoder->smooth_x) {
    bool both = decoder->smooth_y;
    decoder->dsp->upsample_across(out, near, far, (phase + width + 1) / 2, both ? 8 : 4,
                                  both ? 7 : 8);
  } else if (decoder->smooth_y) {
    decoder->dsp->upsample_down(out, near, far, width, 1 + decoder->y % 2);
  } else if (shift) {
    for (int32_t i = 0; i << shift < phase + width; i++)
      store_u32(out + (i << shift), near[i] * 0x01010101U);
  } else {
    return near;
  }
  return out + phase;
}

stoker_status tiles_decoder_row(tiles_decoder *decoder, uint8_t *row, size_t plane_stride,
                                stoker_error *error) {
  const tiles_layout *layout = &decoder->layout;
  int32_t y = decoder->y, near_y = y >> (layout->step_y - 1), far_y = near_y;
  if (decoder->smooth_y)
    far_y = clamp(near_y + (y % 2 ? 1 : -1), 0, layout->components[1].height - 1);
  while (MAX(near_y, far_y) >= (decoder->band + 1) * last_plane(decoder)->band_height)
    TRY(decode_next_band(decoder, error));

  const uint8_t *luma = sample_at(decoder, 0, decoder->crop.x, y);
  if (layout->component_count == 1)
    memcpy(row, luma, decoder->crop.width);
  else
    decoder->dsp->ycc_to_rgb(row, plane_stride, luma, chroma_row(decoder, 1, near_y, far_y),
                             chroma_row(decoder, 2, near_y, far_y), decoder->crop.width);
  decoder->y++;
  return STOKER_OK;
}

void tiles_decoder_free(tiles_decoder *decoder) {
  buffer_free(&decoder->memory);
  buffer_free(&decoder->room);
}
