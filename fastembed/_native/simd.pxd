from libc.stdint cimport int32_t, uint8_t, uint32_t


cdef extern from "levels.h" nogil:
    enum:
        FE_MAX_HIDDEN
        FE_BLOCK
        FE_TILE
        FE_TILE_NEGATIVES
        FE_TILE_COLUMNS
        FE_QUERIES
        FE_SAMPLED
        FE_GROUP
        FE_STRIDE
        FE_QUEUE
        FE_MAX_LANES
        FE_CELLS
        FE_CENTROIDS
        FE_POINTS
        FE_PANEL
        FE_BYTE_ROWS
        FE_MAX_LEVELS

    void fe_prefetch(const void* address)
    void fe_prefetch_to_write(const void* address)

    ctypedef struct FeTotals:
        float squared_scores[16]
        double loss
        bint wants_loss

    ctypedef struct FeWindows:
        float** to
        float** rows
        const float* scales
        const float* weights
        const float* start
        int count, reach, adds

    ctypedef struct FeTile:
        int size, negatives, columns, is_band, redraws, ahead_count
        float noise_weight, usual_slope, pace
        float** inputs
        float** hidden
        float** steps
        float** targets
        float** noise
        float** ahead
        int* begins
        int* ends
        float* scales
        float* pairs
        const float* weights
        const int32_t* target_ids
        int32_t* noise_ids
        float* noise_levels
        float* excess_noise
        float* usual_noise
        float* sampled_slopes

    ctypedef struct FeGroup:
        float* hidden
        float* start
        float* step
        float* outputs[6]
        int size

    ctypedef struct FeQueue:
        FeGroup groups[16]
        float signs[128]
        int count

    ctypedef struct FeChoice:
        float** queries
        float** query_pulls
        float** candidates
        float** candidate_pulls
        float* offsets
        float* scores
        int size, count, first
        float scale

    ctypedef struct FeCell:
        int32_t word
        int32_t context
        float count

    ctypedef struct FeRowState:
        pass

    ctypedef struct FeFactor:
        float* rows
        FeRowState* states

    ctypedef struct FeFit:
        FeFactor words
        FeFactor contexts
        int width
        bint skips_diagonal
        float rate
        float log_x_max
        float exponent

    ctypedef struct FeLevel:
        const char* name
        void (*logistic_block)(
            float** hidden, float** steps, int m, float** outputs, const float* signs,
            int n, int width, float rate, FeTotals* totals) noexcept nogil
        void (*logistic_queue)(
            const FeQueue* queue, int width, float rate, bint is_frozen,
            FeTotals* totals) noexcept nogil
        void (*logistic_tile)(FeTile* tile, int width, float rate, FeTotals* totals) noexcept nogil
        void (*softmax_step)(
            float* hidden, float* step, float** outputs, int n, int target, int width,
            float rate, float* scores, FeTotals* totals) noexcept nogil
        float (*shared_softmax)(const FeChoice* choice, int width) noexcept nogil
        float (*fit_cells)(const FeFit* fit, const FeCell* cells, int count) noexcept nogil
        void (*score_rows)(
            float* scores, float* hidden, float** outputs, int n, int width) noexcept nogil
        void (*sum_rows)(
            float* total, float** rows, const float* weights, int count, int width,
            float scale) noexcept nogil
        void (*add_to_rows)(
            float** rows, int count, const float* step, int width, float scale) noexcept nogil
        void (*sum_and_fetch)(
            float* total, float** rows, int count, int width, float scale, float** ahead,
            int ahead_count) noexcept nogil
        void (*add_and_fetch)(
            float** rows, int count, const float* step, int width, float scale, float** ahead,
            int ahead_count) noexcept nogil
        void (*sum_windows)(const FeWindows* windows, int width) noexcept nogil
        void (*merge_row)(
            float* shared, float* mine, float* base, float* added, int width,
            float allowance) noexcept nogil
        void (*dots_and_squares)(
            const float* matrix, Py_ssize_t count, int width, const float* query,
            float* dots, float* squares) noexcept nogil
        void (*score_panel)(
            float* scores, float* tops, const float* matrix, const float* scales, int count,
            int width, const float* panel) noexcept nogil
        void (*nearest_centroids)(
            uint8_t* codes, const float* points, const float* centroids, int width) noexcept nogil
        void (*byte_dots)(
            float* dots, const int32_t* block, int quarter, const float* query) noexcept nogil
        void (*extend_ngrams)(
            uint32_t* features, uint32_t* codes, const uint8_t* letters, const uint8_t* left,
            int count, int n, uint32_t buckets) noexcept nogil


cdef const FeLevel* active_level() except NULL
