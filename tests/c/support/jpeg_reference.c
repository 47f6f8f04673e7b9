#include "support/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

typedef struct {
  struct jpeg_decompress_struct jpeg;
  struct jpeg_error_mgr errors;
} reference;

static void ignore_warning(j_common_ptr jpeg, int level) {
  (void)jpeg;
  (void)level;
}

static j_decompress_ptr open_file(reference *reader, byte_span file) {
  j_decompress_ptr jpeg = &reader->jpeg;
  jpeg->err = jpeg_std_error(&reader->errors);
  reader->errors.emit_message = ignore_warning;
  jpeg_create_decompress(jpeg);
  jpeg_mem_src(jpeg, file.data, file.size);
  jpeg_save_markers(jpeg, JPEG_COM, UINT16_MAX);
  for (int n = 0; n < 16; n++)
    jpeg_save_markers(jpeg, JPEG_APP0 + n, UINT16_MAX);
  jpeg_read_header(jpeg, TRUE);
  return jpeg;
}

test_image test_jpeg_decode(byte_span file) {
  return test_jpeg_decode_reduced(file, 0);
}

test_image test_jpeg_decode_reduced(byte_span file, int halvings) {
  reference reader = {0};
  j_decompress_ptr jpeg = open_file(&reader, file);
  jpeg->scale_denom = 1 << halvings;
  jpeg_start_decompress(jpeg);
  size_t width = jpeg->output_width, channels = jpeg->output_components;
  test_image image = {(int32_t)width, (int32_t)jpeg->output_height,
                      test_allocate(width * jpeg->output_height * 3)};
  JSAMPROW row = test_allocate(width * channels);
  for (uint8_t *to = image.rgb; jpeg->output_scanline < jpeg->output_height;) {
    jpeg_read_scanlines(jpeg, &row, 1);
    for (const uint8_t *pixel = row; pixel < row + width * channels; pixel += channels) {
      /* CMYK is stored inverted, so each ink and black simply multiply. */
      for (int c = 0; c < 3; c++)
        *to++ = channels == 4 ? (uint8_t)lround(pixel[c] * pixel[3] / 255.0) : pixel[c % channels];
    }
  }
  free(row);
  jpeg_destroy_decompress(jpeg);
  return image;
}

static JBLOCKROW block_row(j_decompress_ptr jpeg, jvirt_barray_ptr array, JDIMENSION y) {
  return jpeg->mem->access_virt_barray((j_common_ptr)jpeg, array, y, 1, FALSE)[0];
}

byte_buffer test_jpeg_essence(byte_span file) {
  reference reader = {0};
  j_decompress_ptr jpeg = open_file(&reader, file);
  jvirt_barray_ptr *arrays = jpeg_read_coefficients(jpeg);
  byte_buffer essence = {0};
  uint32_t frame[] = {jpeg->image_width, jpeg->image_height, jpeg->jpeg_color_space,
                      jpeg->progressive_mode};
  test_append(&essence, frame, sizeof frame);
  for (int c = 0; c < jpeg->num_components; c++) {
    const jpeg_component_info *component = &jpeg->comp_info[c];
    int header[] = {component->component_id, component->h_samp_factor, component->v_samp_factor,
                    component->quant_tbl_no};
    test_append(&essence, header, sizeof header);
    if (component->quant_table)
      test_append(&essence, component->quant_table->quantval, DCTSIZE2 * sizeof(UINT16));
    for (JDIMENSION y = 0; y < component->height_in_blocks; y++)
      test_append(&essence, block_row(jpeg, arrays[c], y),
                  component->width_in_blocks * sizeof(JBLOCK));
  }
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
    uint32_t header[] = {marker->marker, marker->data_length};
    test_append(&essence, header, sizeof header);
    test_append(&essence, marker->data, marker->data_length);
  }
  test_append(&essence, jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer);
  jpeg_destroy_decompress(jpeg);
  return essence;
}

static bool block_is_in_range(const JCOEF *block, const UINT16 *table) {
  double squares = 0;
  for (int k = 0; k < DCTSIZE2; k++) {
    if (abs(block[k]) > 1023 && !(k == 0 && block[k] == -1024))
      return false;
    double value = (double)block[k] * table[k];
    squares += value * value;
  }
  return sqrt(squares) < 2047;
}

bool test_jpeg_is_in_range(byte_span file) {
  reference reader = {0};
  j_decompress_ptr jpeg = open_file(&reader, file);
  jvirt_barray_ptr *arrays = jpeg_read_coefficients(jpeg);
  bool in_range = true;
  for (int c = 0; c < jpeg->num_components; c++) {
    const jpeg_component_info *component = &jpeg->comp_info[c];
    for (JDIMENSION y = 0; y < component->height_in_blocks; y++) {
      JBLOCKROW row = block_row(jpeg, arrays[c], y);
      for (JDIMENSION x = 0; x < component->width_in_blocks; x++)
        in_range = in_range && block_is_in_range(row[x], component->quant_table->quantval);
    }
  }
  jpeg_destroy_decompress(jpeg);
  return in_range;
}
