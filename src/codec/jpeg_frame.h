/* What turning a JPEG into tiles shares with turning it back. */
#ifndef STOKER_CODEC_JPEG_FRAME_H
#define STOKER_CODEC_JPEG_FRAME_H

#include "codec/jpeg_trap.h"
#include "codec/packed.h"
#include "codec/tiles_layout.h"

enum { BLOCKS_ACROSS = TILE_WIDTH / DCTSIZE, BLOCKS_DOWN = TILE_HEIGHT / DCTSIZE };

/* The preamble of JMET. Each component has an id, its sampling factors and its table's number. */
enum {
  JMET_FLAGS_AT = PARTS_LENGTHS_SIZE,
  JMET_COMPONENTS_AT = JMET_FLAGS_AT + 1,
  JMET_COMPONENT_SIZE = 3,
  JMET_PROGRESSIVE = 1
};

static inline size_t jmet_preamble_size(int components) {
  return JMET_COMPONENTS_AT + (size_t)components * JMET_COMPONENT_SIZE;
}

/* Whether the sampling factors give luma full resolution, and both chromas these steps. */
static inline bool frame_has_steps(const jpeg_component_info *components, int count, int step_x,
                                   int step_y) {
  for (int c = 1; c < count; c++)
    if (components[c].h_samp_factor * step_x != components[0].h_samp_factor ||
        components[c].v_samp_factor * step_y != components[0].v_samp_factor)
      return false;
  return true;
}

/* A file can redefine a table between scans, but the library writes each number only once. */
static inline bool frame_tables_agree(const jpeg_component_info *components,
                                      const tiles_layout *layout) {
  for (int c = 1; c < layout->component_count; c++)
    for (int other = 0; other < c; other++)
      if (components[c].quant_tbl_no == components[other].quant_tbl_no &&
          memcmp(layout->components[c].quant, layout->components[other].quant,
                 sizeof layout->components[c].quant) != 0)
        return false;
  return true;
}

#endif
