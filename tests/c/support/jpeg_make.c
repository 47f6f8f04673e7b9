#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include "base/random.h"
#include "support/images.h"

enum { NORM_LIMIT = 2047, LARGEST = 1023, MAX_SCANS = 32 };

static void set_colour(j_compress_ptr writer, const test_jpeg *jpeg) {
  static const struct {
    J_COLOR_SPACE given, stored;
    int components;
  } spaces[] = {[TEST_YCBCR] = {JCS_RGB, JCS_YCbCr, 3},
                [TEST_GRAY] = {JCS_GRAYSCALE, JCS_GRAYSCALE, 1},
                [TEST_RGB] = {JCS_RGB, JCS_RGB, 3},
                [TEST_CMYK] = {JCS_CMYK, JCS_CMYK, 4},
                [TEST_YCCK] = {JCS_CMYK, JCS_YCCK, 4}};
  writer->in_color_space = spaces[jpeg->colour].given;
  writer->input_components = spaces[jpeg->colour].components;
  jpeg_set_defaults(writer);
  jpeg_set_colorspace(writer, spaces[jpeg->colour].stored);
  for (int c = 0; c < writer->num_components; c++) {
    int factors = jpeg->sampling[c] ? jpeg->sampling[c] : 0x11;
    writer->comp_info[c].h_samp_factor = factors >> 4;
    writer->comp_info[c].v_samp_factor = factors & 15;
  }
}

static bool can_interleave(j_compress_ptr writer) {
  int blocks = 0;
  for (int c = 0; c < writer->num_components; c++)
    blocks += writer->comp_info[c].h_samp_factor * writer->comp_info[c].v_samp_factor;
  return blocks <= C_MAX_BLOCKS_IN_MCU;
}

static void set_scans(j_compress_ptr writer, const test_jpeg *jpeg, jpeg_scan_info *scans) {
  static const jpeg_scan_info sequential[] = {{.Se = 63}};
  static const jpeg_scan_info progressive[] = {{.Se = 0},
                                               {.Ss = 1, .Se = 9, .Al = 1},
                                               {.Ss = 10, .Se = 63, .Al = 1},
                                               {.Ss = 1, .Se = 63, .Ah = 1}};
  if (jpeg->separate_scans || !can_interleave(writer)) {
    size_t steps = jpeg->progressive ? COUNT_OF(progressive) : 1;
    writer->scan_info = scans;
    for (size_t step = 0; step < steps; step++) {
      for (int c = 0; c < writer->num_components; c++) {
        jpeg_scan_info *scan = &scans[writer->num_scans++];
        *scan = jpeg->progressive ? progressive[step] : sequential[0];
        scan->comps_in_scan = 1;
        scan->component_index[0] = c;
      }
    }
  } else if (jpeg->progressive) {
    jpeg_simple_progression(writer);
  }
  /* Every component needs its first DC scan. */
  if (jpeg->progressive && jpeg->scans)
    writer->num_scans = MIN(writer->num_scans, MAX(jpeg->scans, writer->num_components));
}

static void write_exif(j_compress_ptr writer, int orientation) {
  uint8_t segment[6 + TEST_EXIF_SIZE] = "Exif";
  test_exif(segment + 6, orientation);
  if (orientation)
    jpeg_write_marker(writer, JPEG_APP0 + 1, segment, sizeof segment);
}

static void write_pixels(j_compress_ptr writer, const test_jpeg *jpeg) {
  int channels = writer->input_components;
  uint8_t *samples = test_samples(jpeg->width, jpeg->height, channels, jpeg->content, jpeg->seed);
  jpeg_start_compress(writer, TRUE);
  write_exif(writer, jpeg->orientation);
  for (int32_t y = 0; y < jpeg->height; y++) {
    JSAMPROW row = samples + (size_t)y * jpeg->width * channels;
    jpeg_write_scanlines(writer, &row, 1);
  }
  free(samples);
}

/* Spends all the norm that a block may have on a few coefficients, or on many. */
static void fill_to_limit(JCOEF *block, const UINT16 *table, random_stream *random) {
  int64_t left = NORM_LIMIT * NORM_LIMIT - 1;
  int count = 1 + (int)random_below(random, UINT64_C(1) << random_below(random, 7));
  /* The first row and the first column add up worst in one pass. */
  static const int masks[] = {63, 63, 7, 56};
  int mask = masks[random_below(random, COUNT_OF(masks))];
  bool mixed_signs = random_below(random, 2);
  for (; count > 0; count--) {
    int k = (int)random_below(random, DCTSIZE2) & mask;
    if (block[k])
      continue;
    bool negative = mixed_signs && random_below(random, 2);
    int64_t value = (int64_t)sqrt((double)left / count) / table[k];
    value = MIN(value, LARGEST + (negative && k == 0));
    left -= value * value * table[k] * table[k];
    block[k] = (JCOEF)(negative ? -value : value);
  }
}

/* The smallest value of one coefficient that reaches the limit. Its table entry is at least 3. */
static void fill_past_limit(JCOEF *block, const UINT16 *table) {
  memset(block, 0, sizeof(JBLOCK));
  block[DCTSIZE2 - 1] = (JCOEF)divide_up(NORM_LIMIT, table[DCTSIZE2 - 1]);
}

static void draw_tables(j_compress_ptr writer, bool wide, random_stream *random) {
  for (int t = 0; t < 2; t++) {
    UINT16 *table = writer->quant_tbl_ptrs[t]->quantval;
    uint64_t most = (UINT64_C(2) << random_below(random, wide ? 16 : 8)) - 1;
    for (int k = 0; k < DCTSIZE2; k++)
      table[k] = (UINT16)(1 + random_below(random, most));
    table[DCTSIZE2 - 1] = MAX(table[DCTSIZE2 - 1], 3);
  }
}

static void write_coefficients(j_compress_ptr writer, const test_jpeg *jpeg) {
  j_common_ptr common = (j_common_ptr)writer;
  random_stream random = {jpeg->seed};
  draw_tables(writer, jpeg->wide_tables, &random);
  jvirt_barray_ptr *arrays =
      writer->mem->alloc_small(common, JPOOL_IMAGE, MAX_COMPONENTS * sizeof(jvirt_barray_ptr));
  /* Room for any sampling, with the padding of the last MCU. */
  for (int c = 0; c < writer->num_components; c++)
    arrays[c] = writer->mem->request_virt_barray(common, JPOOL_IMAGE, TRUE, jpeg->width / 8 + 5,
                                                 jpeg->height / 8 + 5, MAX_SAMP_FACTOR);
#if JPEG_LIB_VERSION >= 70
  jpeg_calc_jpeg_dimensions(writer);
#endif
  jpeg_write_coefficients(writer, arrays);
  write_exif(writer, jpeg->orientation);
  int odd_component = (int)random_below(&random, writer->num_components);
  for (int c = 0; c < writer->num_components; c++) {
    const jpeg_component_info *component = &writer->comp_info[c];
    const UINT16 *table = writer->quant_tbl_ptrs[component->quant_tbl_no]->quantval;
    uint64_t odd_x = random_below(&random, component->width_in_blocks);
    uint64_t odd_y = random_below(&random, component->height_in_blocks);
    for (JDIMENSION y = 0; y < component->height_in_blocks; y++) {
      JBLOCKROW row = writer->mem->access_virt_barray(common, arrays[c], y, 1, TRUE)[0];
      for (JDIMENSION x = 0; x < component->width_in_blocks; x++)
        fill_to_limit(row[x], table, &random);
      if (jpeg->content == TEST_PAST_LIMIT && c == odd_component && y == odd_y)
        fill_past_limit(row[odd_x], table);
    }
  }
}

byte_buffer test_jpeg_make(const test_jpeg *jpeg) {
  struct jpeg_error_mgr errors;
  struct jpeg_compress_struct writer = {.err = jpeg_std_error(&errors)};
  errors.trace_level = -1; /* or it remarks on 16-bit tables */
  jpeg_create_compress(&writer);
  unsigned char *bytes = NULL;
  unsigned long size = 0;
  jpeg_mem_dest(&writer, &bytes, &size);
  writer.image_width = jpeg->width;
  writer.image_height = jpeg->height;
  set_colour(&writer, jpeg);
  jpeg_set_quality(&writer, jpeg->quality ? jpeg->quality : 85, !jpeg->wide_tables);
  writer.arith_code = jpeg->arithmetic;
  writer.optimize_coding = jpeg->optimised && !jpeg->arithmetic;
  writer.restart_interval = jpeg->restart_interval;
  jpeg_scan_info scans[MAX_SCANS];
  set_scans(&writer, jpeg, scans);
  if (jpeg->content >= TEST_AT_LIMIT)
    write_coefficients(&writer, jpeg);
  else
    write_pixels(&writer, jpeg);
  jpeg_finish_compress(&writer);
  jpeg_destroy_compress(&writer);
  byte_buffer file = {0};
  test_append(&file, bytes, size);
  free(bytes);
  return file;
}
