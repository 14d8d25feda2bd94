from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from fastembed._native.simd cimport FeLevel


cdef struct Slot:
    int32_t bucket
    int32_t row


cdef struct Index:
    Slot* slots  # NULL if each bucket is its own row
    size_t mask


cdef struct Matrix:
    float* values  # NULL if it is quantised
    const uint8_t* codes
    const float* centroids
    Py_ssize_t piece_width
    Py_ssize_t pieces
    const uint8_t* norm_codes  # NULL if the norms are not coded apart
    const float* norms


cdef class FeatureRows:
    cdef Matrix matrices[2]
    cdef Index index
    cdef const uint64_t* filter  # a bit for each bucket, up to a mask: 0 if it is surely pruned
    cdef uint32_t filter_mask
    cdef const FeLevel* level
    cdef uint64_t seed
    cdef bint is_seeded
    cdef int width
    cdef Py_ssize_t scratch_size  # in floats, for `average`
    cdef object held

    cdef void average(
        self, float* mean, const uint32_t* features, Py_ssize_t count, float* scratch
    ) noexcept nogil
