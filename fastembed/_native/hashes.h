/* fastText's hash of character n-grams, at every place of a text at once. Part of routines.h.
 *
 * Compilers vectorise the plain loop for the level. The remainder is Barrett's, as no level divides.
 */

ROUTINE void extend_ngrams(uint32_t *__restrict features, uint32_t *__restrict codes,
                           const uint8_t *__restrict letters, const uint8_t *__restrict left,
                           int count, int n, uint32_t buckets) {
  const uint32_t inverse = UINT32_MAX / buckets;
  letters += n - 1;
  for (int i = 0; i < count; i++) {
    const uint32_t code = codes[i] = (codes[i] ^ letters[i]) * 16777619u;
    const uint32_t rest = code - (uint32_t)((uint64_t)code * inverse >> 32) * buckets;
    const uint32_t bucket = rest < rest - buckets ? rest : rest - buckets;
    features[i] = 2 * bucket + (left[i] >= n);
  }
}
