/* Decides whether a JPEG can become tiles, and keeps what it has besides its coefficients. */
#include "codec/jpeg_frame.h"
#include "codec/jpeg_segments.h"
#include "codec/tiles_encoder.h"

static bool lay_out(const struct jpeg_decompress_struct *jpeg, tiles_layout *layout) {
  int count = jpeg->num_components;
  const jpeg_component_info *luma = jpeg->comp_info, *last = &jpeg->comp_info[count - 1];
  int step_x = luma->h_samp_factor / last->h_samp_factor;
  int step_y = luma->v_samp_factor / last->v_samp_factor;
  return frame_has_steps(jpeg->comp_info, count, step_x, step_y) &&
         tiles_layout_init(layout, (int32_t)jpeg->image_width, (int32_t)jpeg->image_height, count,
                           step_x, step_y);
}

/* Scans name components by id, so only a scan that has them all can tell equal ones apart. */
static bool ids_are_distinct(const struct jpeg_decompress_struct *jpeg) {
  for (int c = 1; c < jpeg->num_components; c++)
    for (int other = 0; other < c; other++)
      if (jpeg->comp_info[c].component_id == jpeg->comp_info[other].component_id)
        return false;
  return true;
}

/* Fills the layout, or gives the reason why the started JPEG can't have one. */
static uint8_t plan_tiles(const jpeg_reader *reader, tiles_layout *layout) {
  const struct jpeg_decompress_struct *jpeg = &reader->jpeg;
  if (jpeg->jpeg_color_space != JCS_GRAYSCALE && jpeg->jpeg_color_space != JCS_YCbCr)
    return KEPT_COLOUR;
  if (!lay_out(jpeg, layout))
    return KEPT_SAMPLING;
  if (!jpeg_reader_is_complete(reader) || (!reader->blocks.windowed && !ids_are_distinct(jpeg)))
    return KEPT_SCANS;
  for (int c = 0; c < jpeg->num_components; c++)
    for (int k = 0; k < TILE_COEFFICIENTS; k++)
      layout->components[c].quant[k] = jpeg->comp_info[c].quant_table->quantval[tile_zigzag[k]];
  return frame_tables_agree(jpeg->comp_info, layout) ? KEPT_NOT : KEPT_SCANS;
}

static bool is_metadata(uint8_t marker) {
  return marker == MARKER_COM || (marker >= MARKER_APP0 && marker <= MARKER_APP15);
}

static stoker_status add_metadata(const jpeg_reader *reader, const encoding *job,
                                  stoker_error *error) {
  byte_span rest = job->file;
  for (jpeg_segment segment; jpeg_next_segment(&rest, &segment);)
    if (is_metadata(segment.marker))
      TRY(buffer_append(job->plain, segment.whole.data, segment.whole.size, error));
  if (rest.size && reader->trap.ran_out) { /* not a trailer, but part of a segment */
    job->info->kept = KEPT_SCANS;
    return STOKER_OK;
  }
  size_t segments_size = job->plain->size;
  TRY(buffer_append(job->plain, rest.data, rest.size, error));

  const struct jpeg_decompress_struct *jpeg = &reader->jpeg;
  uint8_t preamble[JMET_COMPONENTS_AT + TILES_MAX_COMPONENTS * JMET_COMPONENT_SIZE];
  preamble[JMET_FLAGS_AT] = jpeg->progressive_mode ? JMET_PROGRESSIVE : 0;
  for (int c = 0; c < jpeg->num_components; c++) {
    const jpeg_component_info *component = &jpeg->comp_info[c];
    uint8_t *entry = preamble + jmet_preamble_size(c);
    entry[0] = (uint8_t)component->component_id;
    entry[1] = (uint8_t)(component->h_samp_factor << 4 | component->v_samp_factor);
    entry[2] = (uint8_t)component->quant_tbl_no;
  }
  return packed_add_parts(
      job->record, "JMET", job->field, preamble, jmet_preamble_size(jpeg->num_components),
      (byte_span){job->plain->data, job->plain->size}, segments_size, job->packed, error);
}

stoker_status encode_jpeg(jpeg_reader *reader, const encoding *job, stoker_error *error) {
  image_info *info = job->info;
  info->channels = (uint8_t)reader->jpeg.num_components; /* CMYK has 4, though its rows have 3 */
  TRY(jpeg_reader_start(reader, error));
  tiles_layout layout = {0};
  if (encoding_goes_on(job))
    info->kept = plan_tiles(reader, &layout);
  if (encoding_goes_on(job))
    TRY(tiles_encode(reader, &layout, job, error));
  TRY(jpeg_reader_finish(reader, error));
  if (encoding_goes_on(job) && reader->irregular)
    info->kept = KEPT_SCANS;
  return encoding_goes_on(job) ? add_metadata(reader, job, error) : STOKER_OK;
}
