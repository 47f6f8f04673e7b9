#include "codec/tiles_encoder.h"

#include "codec/block_range.h"
#include "codec/jpeg_frame.h"
#include "dsp/dsp.h"

/* The blocks of one row of tiles that lie in the component. */
typedef struct {
  JBLOCKARRAY rows;
  int32_t width, height;
} block_strip;

typedef struct {
  const dsp_kernels *dsp;
  uint8_t *start, *end, *group;
  int32_t tiles;
} band_writer;

static block_strip strip_at(const jpeg_reader *reader, tile_row row) {
  const jpeg_component_info *component = &reader->jpeg.comp_info[row.component];
  int32_t top = row.y * BLOCKS_DOWN;
  return (block_strip){reader->blocks.components[row.component].rows + top,
                       (int32_t)component->width_in_blocks,
                       MIN(BLOCKS_DOWN, (int32_t)component->height_in_blocks - top)};
}

static bool strip_is_in_range(block_strip strip, const block_range *range) {
  for (int32_t y = 0; y < strip.height; y++)
    if (!block_range_holds(range, (const int16_t *)strip.rows[y], strip.width))
      return false;
  return true;
}

static void write_tile(band_writer *band, const int16_t *const blocks[TILE_BLOCKS]) {
  if (band->tiles % TILES_IN_GROUP == 0)
    band->group = band->end;
  band->end += band->dsp->pack_tile(band->end, blocks);
  store_u16(band->start + band->tiles++ / TILES_IN_GROUP * sizeof(uint16_t),
            (uint16_t)(band->end - band->group));
}

static void write_strip(band_writer *band, block_strip strip) {
  /* What packs smallest outside the component is a flat block like its nearest neighbour. */
  JBLOCK outside[TILE_BLOCKS] = {{0}};
  for (int32_t left = 0; left < strip.width; left += BLOCKS_ACROSS) {
    const int16_t *blocks[TILE_BLOCKS];
    for (int i = 0; i < TILE_BLOCKS; i++) {
      int32_t x = left + i % BLOCKS_ACROSS, y = i / BLOCKS_ACROSS;
      if (x < strip.width && y < strip.height) {
        blocks[i] = strip.rows[y][x];
      } else {
        outside[i][0] = strip.rows[MIN(y, strip.height - 1)][MIN(x, strip.width - 1)][0];
        blocks[i] = outside[i];
      }
    }
    write_tile(band, blocks);
  }
}

static stoker_status add_band(const jpeg_reader *reader, const tiles_band *band,
                              const block_range *ranges, const encoding *job, stoker_error *error) {
  size_t lengths_size = band->group_count * sizeof(uint16_t);
  size_t room = lengths_size + (size_t)band->tile_count * TILE_MAX_SIZE + TILE_SLACK;
  TRY(buffer_reserve(job->packed, room, error));
  uint8_t *start = job->packed->data;
  band_writer writer = {.dsp = dsp_best(), .start = start, .end = start + lengths_size};
  for (int i = 0; i < band->row_count; i++) {
    block_strip strip = strip_at(reader, band->rows[i]);
    if (!strip_is_in_range(strip, &ranges[band->rows[i].component])) {
      job->info->kept = KEPT_RANGE;
      return STOKER_OK;
    }
    write_strip(&writer, strip);
  }
  return record_add_chunk(job->record, (byte_span){start, (size_t)(writer.end - start)}, error);
}

stoker_status tiles_encode(jpeg_reader *reader, const tiles_layout *layout, const encoding *job,
                           stoker_error *error) {
  block_range ranges[TILES_MAX_COMPONENTS];
  for (int c = 0; c < layout->component_count; c++)
    block_range_init(&ranges[c], reader->jpeg.comp_info[c].quant_table->quantval);
  uint8_t preamble[TILES_MAX_PREAMBLE];
  size_t preamble_size = tiles_write_preamble(layout, preamble);
  TRY(record_add_section(job->record, "DATA", job->field, true,
                         (byte_span){preamble, preamble_size}, error));
  for (int32_t b = 0; b < layout->band_count && encoding_goes_on(job); b++) {
    TRY(jpeg_reader_advance(reader, (b + 1) * TILE_HEIGHT * layout->step_y, error));
    tiles_band band = tiles_band_at(layout, b);
    TRY(add_band(reader, &band, ranges, job, error));
  }
  return STOKER_OK;
}
