#include "dsp/kernels.h"

#include <pthread.h>

static dsp_kernels tables[CPU_LEVELS];

static void fill_tables(void) {
  tile_tables_init();

  dsp_kernels *scalar = &tables[CPU_SCALAR];
  pack_kernels_c(scalar);
  unpack_kernels_c(scalar);
  idct_kernels_c(scalar);
  tiles_kernels_c(scalar);
  colour_kernels_c(scalar);
  resample_kernels_c(scalar);
  warp_kernels_c(scalar);
  adjust_kernels_c(scalar);
  output_kernels_c(scalar);

#ifdef __x86_64__
  if (cpu_best_level() >= CPU_AVX2) {
    dsp_kernels *avx2 = &tables[CPU_AVX2];
    *avx2 = *scalar;
    pack_kernels_avx2(avx2);
    unpack_kernels_avx2(avx2);
    idct_kernels_avx2(avx2);
    colour_kernels_avx2(avx2);
    resample_kernels_avx2(avx2);
    strip_kernels_avx2(avx2);
    warp_kernels_avx2(avx2);
    adjust_kernels_avx2(avx2);
    output_kernels_avx2(avx2);
  }
  if (cpu_best_level() >= CPU_AVX512) {
    dsp_kernels *avx512 = &tables[CPU_AVX512];
    *avx512 = tables[CPU_AVX2];
    tiles_kernels_avx512(avx512);
    colour_kernels_avx512(avx512);
    resample_kernels_avx512(avx512);
    warp_kernels_avx512(avx512);
    output_kernels_avx512(avx512);
  }
#elif defined(__aarch64__)
  dsp_kernels *neon = &tables[CPU_NEON];
  *neon = *scalar;
  pack_kernels_neon(neon);
  unpack_kernels_neon(neon);
  idct_kernels_neon(neon);
  colour_kernels_neon(neon);
  resample_kernels_neon(neon);
  warp_kernels_neon(neon);
  adjust_kernels_neon(neon);
  output_kernels_neon(neon);
#endif
}

const dsp_kernels *dsp_at(cpu_level level) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_tables);
  return &tables[level];
}
