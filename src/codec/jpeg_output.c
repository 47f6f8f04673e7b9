#include "codec/jpeg_output.h"

enum { OUTPUT_STEP = 64 << 10 };

static void make_room(j_compress_ptr jpeg) {
  byte_buffer *file = ((jpeg_output *)jpeg->dest)->file;
  jpeg_trap *trap = jpeg_trap_of(jpeg);
  stoker_status status = buffer_reserve(file, file->size + OUTPUT_STEP, trap->error);
  if (status != STOKER_OK)
    jpeg_trap_raise(trap, status);
  jpeg->dest->next_output_byte = file->data + file->size;
  jpeg->dest->free_in_buffer = file->capacity - file->size;
  file->size = file->capacity;
}

static boolean make_more_room(j_compress_ptr jpeg) {
  make_room(jpeg);
  return TRUE;
}

static void end_output(j_compress_ptr jpeg) {
  ((jpeg_output *)jpeg->dest)->file->size -= jpeg->dest->free_in_buffer;
}

void jpeg_output_attach(jpeg_output *output, j_compress_ptr jpeg, byte_buffer *file) {
  *output = (jpeg_output){{.init_destination = make_room,
                           .empty_output_buffer = make_more_room,
                           .term_destination = end_output},
                          file};
  jpeg->dest = &output->manager;
}

typedef struct {
  struct jpeg_compress_struct jpeg;
  jpeg_trap trap;
  jpeg_output output;
} compressor;

static stoker_status compress(compressor *writer, const raster *image, int quality,
                              byte_buffer *file, stoker_error *error) {
  JPEG_GUARD(&writer->trap, error);
  j_compress_ptr jpeg = &writer->jpeg;
  jpeg_create_compress(jpeg);
  jpeg_output_attach(&writer->output, jpeg, file);
  jpeg->image_width = image->format.width;
  jpeg->image_height = image->format.height;
  jpeg->input_components = image->format.channels;
  jpeg->in_color_space = image->format.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, quality, TRUE);
  jpeg_start_compress(jpeg, TRUE);
  while (jpeg->next_scanline < jpeg->image_height)
    jpeg_write_scanlines(jpeg, &(JSAMPROW){raster_row(image, jpeg->next_scanline)}, 1);
  jpeg_finish_compress(jpeg);
  return STOKER_OK;
}

stoker_status jpeg_compress(const raster *image, int quality, byte_buffer *file,
                            stoker_error *error) {
  compressor writer = {0};
  writer.jpeg.err = jpeg_trap_init(&writer.trap, STOKER_ERROR_SOURCE);
  file->size = 0;
  stoker_status status = compress(&writer, image, quality, file, error);
  jpeg_destroy_compress(&writer.jpeg);
  return status;
}
