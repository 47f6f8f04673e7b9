#include "codec/jpeg_reader.h"

#include <limits.h>

#include "codec/bounds.h"
#include "codec/jpeg_segments.h"

/* The low four bits of a frame's marker. With none of the first three set, it isn't a frame's. */
enum { FRAME_PROCESS = 3, FRAME_LOSSLESS = 3, FRAME_HIERARCHICAL = 4, FRAME_KINDS = 15 };

static void do_nothing(j_decompress_ptr jpeg) {
  (void)jpeg;
}

/* The library has the whole file from the start, so it asks for more only at the end. */
static boolean supply_end_marker(j_decompress_ptr jpeg) {
  static const JOCTET end[] = {0xFF, MARKER_EOI};
  jpeg_trap_of(jpeg)->ran_out = true;
  jpeg->src->next_input_byte = end;
  jpeg->src->bytes_in_buffer = sizeof end;
  return TRUE;
}

static void skip_bytes(j_decompress_ptr jpeg, long count) {
  size_t skipped = MIN((size_t)MAX(count, 0), jpeg->src->bytes_in_buffer);
  jpeg->src->next_input_byte += skipped;
  jpeg->src->bytes_in_buffer -= skipped;
}

static stoker_status refuse_scans(stoker_status refusal, stoker_error *error) {
  return FAIL(error, refusal, "the JPEG has over %d scans. Encode it again", MOST_SCANS);
}

static void limit_scans(j_common_ptr jpeg) {
  jpeg_trap *trap = jpeg_trap_of(jpeg);
  if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS)
    jpeg_trap_raise(trap, refuse_scans(trap->refusal, trap->error));
}

/* Versions of the library differ in which of these they read, so they are refused beforehand. */
static stoker_status check_process(byte_span file, stoker_status refusal, stoker_error *error) {
  jpeg_segment segment;
  while (jpeg_next_segment(&file, &segment) && segment.marker != MARKER_SOS) {
    int kind = segment.marker - MARKER_SOF0;
    if (kind < 0 || kind > FRAME_KINDS || (kind && !(kind & FRAME_PROCESS)))
      continue;
    if ((kind & FRAME_PROCESS) == FRAME_LOSSLESS || kind & FRAME_HIERARCHICAL)
      return FAIL(error, refusal, "%s JPEG is not supported. Convert the file to PNG",
                  kind & FRAME_HIERARCHICAL ? "hierarchical" : "lossless");
    if (segment.content.size && segment.content.data[0] != 8)
      return FAIL(error, refusal, "%d-bit JPEG is not supported. Convert the file to a 16-bit PNG",
                  segment.content.data[0]);
    break;
  }
  return STOKER_OK;
}

static stoker_status read_header(jpeg_reader *reader, stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  jpeg_create_decompress(&reader->jpeg);
  reader->jpeg.src = &reader->source;
  reader->jpeg.progress = &reader->progress;
  jpeg_read_header(&reader->jpeg, TRUE);
  jpeg_blocks_attach(&reader->blocks, &reader->jpeg);
  return STOKER_OK;
}

/* A file of several scans takes memory for all its blocks, and a pass over them for each scan. So
 * what is bound to fail is refused beforehand. */
static stoker_status check_scans(const struct jpeg_decompress_struct *jpeg, byte_span file,
                                 stoker_status refusal, stoker_error *error) {
  /* Huffman coding takes a bit or more for each DC value. */
  const jpeg_component_info *first = jpeg->cur_comp_info[0];
  if (!jpeg->arith_code && (!jpeg->progressive_mode || jpeg->Ss == 0) &&
      (size_t)first->width_in_blocks * first->height_in_blocks / CHAR_BIT > file.size)
    return FAIL(error, refusal, "the JPEG is truncated");
  int scans = 0;
  for (jpeg_segment segment; jpeg_next_segment(&file, &segment);)
    if (segment.marker == MARKER_SOS && ++scans > MOST_SCANS)
      return refuse_scans(refusal, error);
  return STOKER_OK;
}

stoker_status jpeg_reader_open(jpeg_reader *reader, byte_span file, stoker_status refusal,
                               stoker_error *error) {
  /* A decompressor that was used before would lend its tables to a file that has none. */
  jpeg_reader_close(reader);
  TRY(check_process(file, refusal, error));
  reader->irregular = false;
  reader->jpeg.err = jpeg_trap_init(&reader->trap, refusal);
  reader->progress = (struct jpeg_progress_mgr){.progress_monitor = limit_scans};
  reader->source = (struct jpeg_source_mgr){.next_input_byte = file.data,
                                            .bytes_in_buffer = file.size,
                                            .init_source = do_nothing,
                                            .fill_input_buffer = supply_end_marker,
                                            .skip_input_data = skip_bytes,
                                            .resync_to_restart = jpeg_resync_to_restart,
                                            .term_source = do_nothing};
  TRY(read_header(reader, error));
  if (reader->jpeg.jpeg_color_space == JCS_UNKNOWN)
    return FAIL(error, refusal, "a JPEG with %d components is not supported",
                reader->jpeg.num_components);
  TRY(check_image_size(reader->jpeg.image_width, reader->jpeg.image_height, refusal, error));
  return reader->blocks.windowed ? STOKER_OK : check_scans(&reader->jpeg, file, refusal, error);
}

static void consume(j_decompress_ptr jpeg) {
  jpeg_consume_input(jpeg);
  limit_scans((j_common_ptr)jpeg);
}

static stoker_status read_to_end(jpeg_reader *reader, stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  while (!jpeg_input_complete(&reader->jpeg))
    consume(&reader->jpeg);
  return STOKER_OK;
}

/* The markers that decide the colour space, as one number. */
static int colour_markers(j_decompress_ptr jpeg) {
  return jpeg->saw_JFIF_marker ? -1 : jpeg->saw_Adobe_marker ? jpeg->Adobe_transform : -2;
}

/* Segments are written again before the first scan, where they must not change the colours. */
static stoker_status read_later_segments(jpeg_reader *reader, stoker_error *error) {
  int before = colour_markers(&reader->jpeg);
  TRY(read_to_end(reader, error));
  reader->irregular |= colour_markers(&reader->jpeg) != before;
  return STOKER_OK;
}

/* This mode gives coefficients row by row, and it also checks that pixels could be made. */
static stoker_status start_buffered(jpeg_reader *reader, stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  reader->jpeg.buffered_image = TRUE;
  jpeg_start_decompress(&reader->jpeg);
  return STOKER_OK;
}

stoker_status jpeg_reader_start(jpeg_reader *reader, stoker_error *error) {
  TRY(start_buffered(reader, error));
  return reader->blocks.windowed ? STOKER_OK : read_later_segments(reader, error);
}

stoker_status jpeg_reader_advance(jpeg_reader *reader, uint32_t end, stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  j_decompress_ptr jpeg = &reader->jpeg;
  while (reader->blocks.windowed && jpeg->input_iMCU_row < jpeg->total_iMCU_rows &&
         jpeg->input_iMCU_row * jpeg->max_v_samp_factor * DCTSIZE < end)
    consume(jpeg);
  return STOKER_OK;
}

bool jpeg_reader_is_complete(const jpeg_reader *reader) {
  const struct jpeg_decompress_struct *jpeg = &reader->jpeg;
  for (int c = 0; c < jpeg->num_components; c++) {
    if (!jpeg->comp_info[c].quant_table)
      return false;
    for (int k = 0; jpeg->progressive_mode && k < DCTSIZE2; k++)
      if (jpeg->coef_bits[c][k] != 0)
        return false;
  }
  return true;
}

/* An arithmetic decoder takes missing bytes for zeros, so only the marker shows its end. */
static bool needs_end_marker(const jpeg_reader *reader) {
  return reader->jpeg.arith_code || !jpeg_reader_is_complete(reader);
}

static stoker_status check_end(jpeg_reader *reader, bool needs_marker, stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  if (reader->trap.ran_out && needs_marker)
    jpeg_trap_raise_truncated(&reader->trap);
  return STOKER_OK;
}

stoker_status jpeg_reader_check_end(jpeg_reader *reader, stoker_error *error) {
  return check_end(reader, needs_end_marker(reader), error);
}

stoker_status jpeg_reader_finish(jpeg_reader *reader, stoker_error *error) {
  TRY(jpeg_reader_advance(reader, reader->jpeg.image_height, error));
  /* The library takes in a second frame header before it refuses it, so this must be asked now. */
  bool needs_marker = needs_end_marker(reader);
  /* What follows a file's only scan can't harm its pixels, and the decoder never reads it. */
  if (reader->blocks.windowed && read_later_segments(reader, NULL) != STOKER_OK)
    reader->irregular = true;
  reader->irregular |= reader->trap.scans_at_odds;
  return check_end(reader, needs_marker, error);
}

void jpeg_reader_close(jpeg_reader *reader) {
  jpeg_destroy_decompress(&reader->jpeg);
  jpeg_blocks_trim(&reader->blocks);
}

void jpeg_reader_free(jpeg_reader *reader) {
  jpeg_reader_close(reader);
  jpeg_blocks_free(&reader->blocks);
}
