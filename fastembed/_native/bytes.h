/* Dot products with rows of signed bytes, as a part of routines.h.
 *
 * A block holds FE_BYTE_ROWS rows side by side, so that no sum crosses lanes. Byte j of
 * block[k * FE_BYTE_ROWS + row] is the row's value j * quarter + k. Compilers vectorise the plain
 * loops for the level.
 */

INLINE float signed_byte(int32_t four, int which) {
  return (float)((int32_t)((uint32_t)four << (24 - 8 * which)) >> 24);
}

ROUTINE void byte_dots(float *dots, const int32_t *block, int quarter, const float *query) {
  float sums[FE_BYTE_ROWS] = {0};
  for (int k = 0; k < quarter; k++, block += FE_BYTE_ROWS) {
    const float a = query[k], b = query[quarter + k];
    const float c = query[2 * quarter + k], d = query[3 * quarter + k];
    for (int row = 0; row < FE_BYTE_ROWS; row++)
      sums[row] = sums[row] + a * signed_byte(block[row], 0) + b * signed_byte(block[row], 1) +
                  c * signed_byte(block[row], 2) + d * signed_byte(block[row], 3);
  }
  for (int row = 0; row < FE_BYTE_ROWS; row++) dots[row] = sums[row];
}
