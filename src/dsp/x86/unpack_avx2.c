/* Unpacks two coefficients at a time, one in each half of a vector. Multiplications do the shifts.
 */
#include "dsp/unpack.h"
#include "dsp/x86/avx2.h"

/* All that follows from a byte of two codes. */
typedef struct {
  _Alignas(128) uint8_t windows[2][2 * TILE_BLOCKS]; /* the two bytes that hold each value */
  uint16_t raise[2][TILE_BLOCKS];                    /* moves it to the top of them */
  uint16_t lower[2][TILE_BLOCKS];                    /* and down again, with its sign */
  const uint32_t *patterns[2];
  size_t first_size, size;
} pair_recipe;

static pair_recipe recipes[256];

static void fill_recipe(pair_recipe *recipe, int half, int code) {
  code_recipe one = recipe_for(code);
  recipe->patterns[half] = one.patterns;
  memcpy(recipe->windows[half], one.windows, sizeof one.windows);
  for (int lane = 0; one.width && lane < TILE_BLOCKS; lane++) {
    recipe->raise[half][lane] = 1 << one.raise[lane];
    recipe->lower[half][lane] = 1 << one.width;
  }
}

/* Gives the values of a byte of codes, and moves `from` past them. */
ALWAYS_INLINE __m256i unpack_pair(uint8_t codes, const uint8_t **from) {
  const pair_recipe *recipe = &recipes[codes];
  __asm__("" : "+r"(recipe)); /* or the compiler works out each member's address afresh */
  const uint8_t *first = *from, *second = first + recipe->first_size;
  *from += recipe->size;
  __m256i v = load_halves(first, second);
  v = _mm256_blend_epi32(v, _mm256_set1_epi32((int32_t)recipe->patterns[0][*first]), 0x08);
  v = _mm256_blend_epi32(v, _mm256_set1_epi32((int32_t)recipe->patterns[1][*second]), 0x80);
  v = _mm256_shuffle_epi8(v, load(recipe->windows));
  return _mm256_mulhi_epi16(_mm256_mullo_epi16(v, load(recipe->raise)), load(recipe->lower));
}

static size_t unpack_tile(tile_values *values, const uint8_t *tile, const tile_values *scale) {
  /* Unrolled, or the compiler makes it a much slower string instruction. */
  __m256i zero = _mm256_setzero_si256();
  __asm__("" : "+x"(zero));
  _Pragma("GCC unroll 32") for (int k = 2; k < TILE_COEFFICIENTS; k += 2)
      store(values->at[k], zero);

  size_t pairs = tile_pairs(tile);
  const uint8_t *codes = tile + TILE_HEAD_SIZE, *from = codes + pairs;
  __m256i base = _mm256_zextsi128_si256(_mm_set1_epi16((int16_t)tile_dc_base(tile)));
  __m256i lowest = _mm256_add_epi16(unpack_pair(codes[0], &from), base);
  store(values->at[0], _mm256_mullo_epi16(lowest, load(scale->at[0])));
  for (size_t pair = 1; pair < pairs; pair++)
    store(values->at[2 * pair],
          _mm256_mullo_epi16(unpack_pair(codes[pair], &from), load(scale->at[2 * pair])));
  return from - tile;
}

void unpack_kernels_avx2(dsp_kernels *kernels) {
  for (int codes = 0; codes < 256; codes++) {
    pair_recipe *recipe = &recipes[codes];
    fill_recipe(recipe, 0, codes & 15);
    fill_recipe(recipe, 1, codes >> 4);
    recipe->first_size = tile_code_size(codes & 15);
    recipe->size = recipe->first_size + tile_code_size(codes >> 4);
  }
  kernels->unpack_tile = unpack_tile;
}
