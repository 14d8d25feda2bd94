/* Dot products with rows of unsigned bytes, as a part of routines.h.
 *
 * A block holds FE_BYTE_ROWS rows side by side, so that no sum crosses lanes. Byte j of
 * block[k * FE_BYTE_ROWS + row] is the row's value j * quarter + k. Compilers vectorise the plain
 * loops for the level. A byte is masked where it lies, and the query is scaled down to match.
 */

ROUTINE void byte_dots(float *dots, const int32_t *block, int quarter, const float *query) {
  float sums[FE_BYTE_ROWS] = {0};
  for (int k = 0; k < quarter; k++, block += FE_BYTE_ROWS) {
    const float a = query[k], b = query[quarter + k] / 0x100;
    const float c = query[2 * quarter + k] / 0x10000, d = query[3 * quarter + k];
    UNROLL for (int row = 0; row < FE_BYTE_ROWS; row++) {
      const int32_t four = block[row], last = (int32_t)((uint32_t)four >> 24);
      sums[row] = sums[row] + a * (four & 0xff) + b * (four & 0xff00) + c * (four & 0xff0000) +
                  d * last;
    }
  }
  for (int row = 0; row < FE_BYTE_ROWS; row++) dots[row] = sums[row];
}
