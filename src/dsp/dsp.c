#include "dsp/kernels.h"

#include <pthread.h>

static dsp_kernels tables[CPU_AVX2 + 1];

static void fill_tables(void) {
  tile_tables_init();

  dsp_kernels *scalar = &tables[CPU_SCALAR];
  pack_kernels_c(scalar);
  unpack_kernels_c(scalar);
  idct_kernels_c(scalar);
  colour_kernels_c(scalar);
  resample_kernels_c(scalar);
  warp_kernels_c(scalar);
  adjust_kernels_c(scalar);
  output_kernels_c(scalar);

  dsp_kernels *avx2 = &tables[CPU_AVX2];
  *avx2 = *scalar;
#ifdef STOKER_HAS_AVX2
  if (cpu_best_level() >= CPU_AVX2) {
    pack_kernels_avx2(avx2);
    unpack_kernels_avx2(avx2);
    idct_kernels_avx2(avx2);
    colour_kernels_avx2(avx2);
    resample_kernels_avx2(avx2);
    warp_kernels_avx2(avx2);
    adjust_kernels_avx2(avx2);
    output_kernels_avx2(avx2);
  }
#endif
}

const dsp_kernels *dsp_at(cpu_level level) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_tables);
  return &tables[level];
}
