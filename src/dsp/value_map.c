#include "dsp/value_map.h"

#include <math.h>

#include "dsp/floats.h"

static float compute(const value_map *map, int channel, float byte) {
  float centred = fmaf(byte, map->unit_high, byte * map->unit_low) - map->mean[channel];
  float guess = centred * map->inverse[channel];
  return fmaf(fmaf(-guess, map->std[channel], centred), map->inverse[channel], guess);
}

void value_map_build(value_map *map, stoker_dtype dtype, bool scaled, const normalization *steps,
                     size_t count) {
  double unit = scaled ? 1.0 / 255 : 1;
  *map = (value_map){
      .dtype = dtype, .computable = true, .only_scales = count == 0, .unit_high = (float)unit};
  map->unit_low = (float)(unit - map->unit_high);
  for (int channel = 0; channel < MAX_CHANNELS; channel++) {
    map->mean[channel] = count ? steps[0].mean[channel] : 0;
    map->std[channel] = count ? steps[0].std[channel] : 1;
    map->inverse[channel] = 1 / map->std[channel];
    for (int byte = 0; byte < 256; byte++) {
      float value = scaled ? (float)byte / 255 : (float)byte;
      for (size_t i = 0; i < count; i++)
        value = (value - steps[i].mean[channel]) / steps[i].std[channel];
      map->table[channel][byte] = to_dtype(value, dtype);
      map->computable &= bits_of(compute(map, channel, (float)byte)) == bits_of(value);
    }
  }
  for (int channel = 0; channel < MAX_CHANNELS; channel++)
    for (int part = 0; part < 4; part++)
      for (int byte = 0; byte < 256; byte++)
        map->bytes[channel][part][byte] = map->table[channel][byte] >> 8 * part;
}
