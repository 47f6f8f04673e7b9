/* From tiles to a JPEG. The library writes the tables, the frame and the scans, and the segments
 * and the trailer are the old file's own bytes. */
#include "codec/jpeg_frame.h"
#include "codec/jpeg_output.h"
#include "codec/jpeg_segments.h"
#include "codec/restoring.h"
#include "codec/tiles_layout.h"
#include "dsp/dsp.h"

typedef struct {
  struct jpeg_compress_struct jpeg;
  jpeg_trap trap;
  jpeg_output output;
  jpeg_scan_info scans[2 * TILES_MAX_COMPONENTS];
  jvirt_barray_ptr arrays[TILES_MAX_COMPONENTS];
  tiles_layout layout;
  section data;
  byte_buffer coded, metadata;
} jpeg_writer;

static void check(jpeg_writer *writer, stoker_status status) {
  if (status != STOKER_OK)
    jpeg_trap_raise(&writer->trap, status);
}

/* ---- The frame ---- */

/* Makes a plain JFIF frame, which is what an image with no metadata gets. */
static stoker_status create(jpeg_writer *writer, stoker_error *error) {
  JPEG_GUARD(&writer->trap, error);
  j_compress_ptr jpeg = &writer->jpeg;
  const tiles_layout *layout = &writer->layout;
  jpeg_create_compress(jpeg);
  jpeg_output_attach(&writer->output, jpeg, &writer->coded);
  jpeg->image_width = layout->components[0].width;
  jpeg->image_height = layout->components[0].height;
  jpeg->input_components = layout->component_count;
  jpeg->in_color_space = layout->component_count == 1 ? JCS_GRAYSCALE : JCS_YCbCr;
  jpeg_set_defaults(jpeg);
#if JPEG_LIB_VERSION >= 70
  jpeg_calc_jpeg_dimensions(jpeg);
#endif
  jpeg->optimize_coding = TRUE;
  jpeg->comp_info[0].h_samp_factor = layout->step_x;
  jpeg->comp_info[0].v_samp_factor = layout->step_y;
  for (int c = 0; c < layout->component_count; c++)
    jpeg->comp_info[c].quant_tbl_no = c;
  return STOKER_OK;
}

static bool factor_is_valid(int factor) {
  return factor >= 1 && factor <= MAX_SAMP_FACTOR;
}

static bool apply_preamble(j_compress_ptr jpeg, const tiles_layout *layout, byte_span preamble) {
  if (preamble.size != jmet_preamble_size(layout->component_count))
    return false;
  jpeg->write_JFIF_header = FALSE;
  jpeg->progressive_mode = preamble.data[JMET_FLAGS_AT] & JMET_PROGRESSIVE;
  for (int c = 0; c < layout->component_count; c++) {
    const uint8_t *entry = preamble.data + jmet_preamble_size(c);
    jpeg_component_info *component = &jpeg->comp_info[c];
    component->component_id = entry[0];
    component->h_samp_factor = entry[1] >> 4;
    component->v_samp_factor = entry[1] & 15;
    component->quant_tbl_no = entry[2];
    if (!factor_is_valid(component->h_samp_factor) || !factor_is_valid(component->v_samp_factor) ||
        component->quant_tbl_no >= NUM_QUANT_TBLS)
      return false;
  }
  return frame_has_steps(jpeg->comp_info, layout->component_count, layout->step_x,
                         layout->step_y) &&
         frame_tables_agree(jpeg->comp_info, layout);
}

static void set_tables(j_compress_ptr jpeg, const tiles_layout *layout) {
  for (int c = 0; c < layout->component_count; c++) {
    JQUANT_TBL **table = &jpeg->quant_tbl_ptrs[jpeg->comp_info[c].quant_tbl_no];
    *table = jpeg_alloc_quant_table((j_common_ptr)jpeg);
    for (int k = 0; k < TILE_COEFFICIENTS; k++)
      (*table)->quantval[tile_zigzag[k]] = layout->components[c].quant[k];
  }
}

static void add_separate_scans(jpeg_writer *writer, int first, int last) {
  writer->jpeg.scan_info = writer->scans;
  for (int c = 0; c < writer->jpeg.num_components; c++)
    writer->scans[writer->jpeg.num_scans++] =
        (jpeg_scan_info){.comps_in_scan = 1, .component_index = {c}, .Ss = first, .Se = last};
}

static void choose_scans(jpeg_writer *writer) {
  j_compress_ptr jpeg = &writer->jpeg;
  int mcu_blocks = 0;
  for (int c = 0; c < jpeg->num_components; c++)
    mcu_blocks += jpeg->comp_info[c].h_samp_factor * jpeg->comp_info[c].v_samp_factor;
  if (mcu_blocks > C_MAX_BLOCKS_IN_MCU) { /* too many to interleave */
    if (jpeg->progressive_mode)
      add_separate_scans(writer, 0, 0);
    add_separate_scans(writer, jpeg->progressive_mode ? 1 : 0, DCTSIZE2 - 1);
  } else if (jpeg->progressive_mode) {
    jpeg_simple_progression(jpeg);
  }
}

static void request_arrays(jpeg_writer *writer) {
  j_compress_ptr jpeg = &writer->jpeg;
  for (int c = 0; c < jpeg->num_components; c++) {
    /* Whole tiles are written, and whole rows of MCUs read. */
    const tiles_component *component = &writer->layout.components[c];
    JDIMENSION rows = divide_up(component->height, DCTSIZE) + MAX_SAMP_FACTOR;
    writer->arrays[c] = jpeg->mem->request_virt_barray((j_common_ptr)jpeg, JPOOL_IMAGE, TRUE,
                                                       component->tiles_across * BLOCKS_ACROSS,
                                                       rows, MAX_SAMP_FACTOR);
  }
}

/* ---- The coefficients ---- */

static bool copy_tile_row(jpeg_writer *writer, tile_cursor *cursor, tile_row row,
                          const tile_values *ones) {
  JBLOCKARRAY blocks = writer->jpeg.mem->access_virt_barray((j_common_ptr)&writer->jpeg,
                                                            writer->arrays[row.component],
                                                            row.y * BLOCKS_DOWN, BLOCKS_DOWN, TRUE);
  for (int32_t x = 0; x < writer->layout.components[row.component].tiles_across; x++) {
    tile_values values;
    const uint8_t *tile = tile_cursor_seek(cursor, row.first_tile + x);
    if (!tile || !tile_cursor_pass(cursor, dsp_best()->unpack_tile(&values, tile, ones)))
      return false;
    int pairs = tile_pairs(tile);
    for (int i = 0; i < TILE_BLOCKS; i++) {
      JCOEF *block = blocks[i / BLOCKS_ACROSS][x * BLOCKS_ACROSS + i % BLOCKS_ACROSS];
      for (int k = 0; k < 2 * pairs; k++)
        block[tile_zigzag[k]] = values.at[k][tile_lane(i)];
    }
  }
  return true;
}

static stoker_status copy_bands(jpeg_writer *writer, stoker_error *error) {
  tile_values ones;
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    for (int lane = 0; lane < TILE_BLOCKS; lane++)
      ones.at[k][lane] = 1;
  for (int32_t b = 0; b < writer->layout.band_count; b++) {
    byte_span chunk;
    TRY(section_chunk(&writer->data, b, writer->layout.band_count - 1, &chunk, error));
    tiles_band band = tiles_band_at(&writer->layout, b);
    tile_cursor cursor = tile_cursor_start(chunk, band.group_count);
    for (int i = 0; i < band.row_count; i++)
      if (!copy_tile_row(writer, &cursor, band.rows[i], &ones))
        return tiles_fail_band(b, error);
  }
  return STOKER_OK;
}

static void write_frame(jpeg_writer *writer) {
  set_tables(&writer->jpeg, &writer->layout);
  choose_scans(writer);
  request_arrays(writer);
  jpeg_write_coefficients(&writer->jpeg, writer->arrays);
  check(writer, copy_bands(writer, writer->trap.error));
  jpeg_finish_compress(&writer->jpeg);
}

static stoker_status code(jpeg_writer *writer, stoker_error *error) {
  JPEG_GUARD(&writer->trap, error);
  write_frame(writer);
  return STOKER_OK;
}

/* ---- The file ---- */

static stoker_status write_file(jpeg_writer *writer, section *metadata, byte_buffer *file,
                                stoker_error *error) {
  TRY(create(writer, error));
  if (metadata && !apply_preamble(&writer->jpeg, &writer->layout, metadata->preamble))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the JPEG's metadata doesn't describe its tiles");
  TRY(code(writer, error));
  byte_span parts[2] = {{0}};
  if (metadata)
    TRY(packed_read_parts(metadata, &writer->metadata, parts, error));
  const uint8_t *coded = writer->coded.data;
  TRY(buffer_append(file, coded, MARKER_SIZE, error));
  TRY(buffer_append(file, parts[0].data, parts[0].size, error));
  TRY(buffer_append(file, coded + MARKER_SIZE, writer->coded.size - MARKER_SIZE, error));
  return buffer_append(file, parts[1].data, parts[1].size, error);
}

stoker_status restore_jpeg(const section *data, section *metadata, const image_info *info,
                           byte_buffer *file, stoker_error *error) {
  jpeg_writer writer = {.data = *data};
  TRY(tiles_read_layout(&writer.layout, info, data, error));
  writer.jpeg.err = jpeg_trap_init(&writer.trap, STOKER_ERROR_CORRUPT);
  stoker_status status = write_file(&writer, metadata, file, error);
  jpeg_destroy_compress(&writer.jpeg);
  buffer_free(&writer.coded);
  buffer_free(&writer.metadata);
  return status;
}
