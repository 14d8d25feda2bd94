# Riemannian SGD in the Poincaré ball (Nickel and Kiela 2017), as Hogwild.
#
# With a = 1 - |u|^2, b = 1 - |v|^2, D = |u - v|^2 and g = 1 + 2D / ab, the distance is arcosh g, so
# exp(-distance) = 1 / (g + r), where r = sqrt(g^2 - 1). Its gradient at u, times the inverse metric
# a^2 / 4, is (a (u - v) + D u) / (b r). A step s from u has the hyperbolic length 2 |s| / a.

from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastembed._native.rng cimport Alias, draw, pick_noise, scramble
from fastembed._native.simd cimport fe_prefetch

import numpy as np

cdef enum:
    MOST_DRAWS = 100  # for one negative; a node may be linked to nearly all the likely ones

# Adding a step to a point is right only for short steps: an outward one of length 1 would reach the
# ball's edge. Longer steps than this, which gensim's default rate never takes, follow a geodesic.
cdef double LONGEST_STRAIGHT = 0.2


cdef struct Pair:  # u and one other node
    double* v
    double b
    double square
    double root
    double nearness


cdef struct Ball:
    double* points
    Py_ssize_t width
    double most_square  # of a point's norm
    double decay
    double least_share
    double owed  # shares below the least, which are paid together
    Pair* pairs
    double* step  # u's
    double* other_step
    const double* origin


cdef inline double square_between(
    const double* x, const double* y, Py_ssize_t width
) noexcept nogil:
    """Four sums, since one would wait for each of its additions."""
    cdef double sums[4]
    cdef Py_ssize_t lane, k = 0
    for lane in range(4):
        sums[lane] = 0
    while k + 4 <= width:
        for lane in range(4):
            sums[lane] += (x[k + lane] - y[k + lane]) * (x[k + lane] - y[k + lane])
        k += 4
    for lane in range(k, width):
        sums[0] += (x[lane] - y[lane]) * (x[lane] - y[lane])
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef inline void keep_inside(const Ball* ball, double* point) noexcept nogil:
    cdef double square = square_between(point, ball.origin, ball.width)
    cdef Py_ssize_t k
    if square > ball.most_square:
        square = sqrt(ball.most_square / square)
        for k in range(ball.width):
            point[k] *= square


cdef inline void glide(const Ball* ball, double* point, double* step, double room) noexcept nogil:
    """Move along the geodesic that a step of length t begins, by 2 arsinh(t / 2). Overwrites it.

    This is Möbius addition of y = step / sqrt(room^2 + |step|^2), written so that nothing cancels.
    """
    cdef double inverse = 1 / (room * room + square_between(step, ball.origin, ball.width))
    cdef double scale = sqrt(inverse), square
    cdef Py_ssize_t k
    for k in range(ball.width):
        step[k] = point[k] + scale * step[k]
    square = square_between(step, ball.origin, ball.width)
    scale = 1 / (square + room * room * room * inverse)
    for k in range(ball.width):
        point[k] = (room * step[k] + square * point[k]) * scale


cdef inline double step_edge(
    Ball* ball, int32_t node, const int32_t* others, Py_ssize_t count, double rate
) noexcept nogil:
    """Minimise -ln softmax(-distances)[0] + decay |others[0]|^2. Returns that softmax."""
    cdef double* u = ball.points + node * ball.width
    cdef double total = 0, gap, share, own, pull, keep, along_u, along_v
    cdef double* step = ball.step
    cdef double* v
    cdef Py_ssize_t j, k, width = ball.width
    cdef Pair* pair
    cdef bint is_long
    # Another thread may be halfway through a row, and so have it outside the ball.
    cdef double a = max(1 - square_between(u, ball.origin, width), 1e-15)
    for k in range(width):
        step[k] = 0
    for j in range(count):
        pair = ball.pairs + j
        pair.v = ball.points + others[j] * width
        pair.b = max(1 - square_between(pair.v, ball.origin, width), 1e-15)
        pair.square = square_between(u, pair.v, width)
    for j in range(count):
        pair = ball.pairs + j
        gap = 2 * pair.square / (a * pair.b)
        pair.root = sqrt(gap * (gap + 2)) + 1e-100
        pair.nearness = 1 / (1 + gap + pair.root)
        total += pair.nearness
    total = 1 / total
    for j in range(count):
        pair = ball.pairs + j
        share = pair.nearness * total
        if j and share < ball.least_share:
            # Most negatives are far. They take turns at one larger step, which saves the writes.
            ball.owed += share
            if ball.owed < ball.least_share:
                continue
            share = ball.least_share
            ball.owed -= share
        share = rate * (share - (j == 0))
        is_long = fabs(share) > LONGEST_STRAIGHT
        share /= pair.root
        own, pull = share / pair.b, share / a
        keep = 1 - (j == 0) * rate * ball.decay * pair.b * pair.b / 2
        v, along_u, along_v = pair.v, own * pair.square, keep + pull * pair.square
        own, pull = own * a, pull * pair.b
        if is_long:
            for k in range(width):
                gap = u[k] - v[k]
                step[k] += own * gap + along_u * u[k]
                ball.other_step[k] = (along_v - 1) * v[k] - pull * gap
            glide(ball, v, ball.other_step, pair.b)
        else:
            for k in range(width):
                gap = u[k] - v[k]
                step[k] += own * gap + along_u * u[k]
                v[k] = along_v * v[k] - pull * gap
        keep_inside(ball, v)
    if 4 * square_between(step, ball.origin, width) > (LONGEST_STRAIGHT * a) ** 2:
        glide(ball, u, step, a)
    else:
        for k in range(width):
            u[k] += step[k]
    keep_inside(ball, u)
    return ball.pairs[0].nearness * total


cdef inline bint holds(const int32_t* values, Py_ssize_t count, int32_t wanted) noexcept nogil:
    """Search a sorted list of one value or more, with no branch to mispredict."""
    cdef Py_ssize_t half
    while count > 1:
        half = count // 2
        values += half * (values[half] <= wanted)
        count -= half
    return values[0] == wanted


cdef class EdgeWorker:
    cdef Ball ball
    cdef const int32_t[::1] linked
    cdef const int64_t[::1] offsets
    cdef const uint32_t[:, ::1] noise
    cdef const int[::1] stop
    cdef int32_t[::1] others
    cdef tuple held
    cdef object margin_at

    def __init__(self, weights, stop):
        cdef double[:, ::1] points = weights.points
        cdef double[::1] step = np.zeros(3 * points.shape[1])  # two steps, and then the origin
        cdef unsigned char[::1] pairs = np.zeros((1 + weights.negatives) * sizeof(Pair), np.uint8)
        self.held = points, step, pairs
        self.noise, self.stop, self.margin_at = weights.noise, stop, weights.margin_at
        self.linked, self.offsets = weights.linked
        self.others = np.zeros(1 + weights.negatives, np.int32)
        self.ball = Ball(&points[0, 0], points.shape[1], 0, weights.decay, weights.least_share, 0,
                         <Pair*>&pairs[0], &step[0], &step[points.shape[1]],
                         &step[2 * points.shape[1]])

    cdef Py_ssize_t draw_others(self, const int32_t* edge, uint64_t* random) noexcept nogil:
        """List an edge's end and then nodes that its start is not linked to; return how many."""
        cdef int32_t other, node = edge[0]
        cdef const int32_t* linked = &self.linked[self.offsets[node]]
        cdef Py_ssize_t degree = self.offsets[node + 1] - self.offsets[node]
        cdef Py_ssize_t count = 1, draws = MOST_DRAWS * self.others.shape[0]
        self.others[0] = edge[1]
        while count < self.others.shape[0] and draws:
            other = pick_noise(draw(random), <const Alias*>&self.noise[0, 0], self.noise.shape[0])
            fe_prefetch(self.ball.points + other * self.ball.width)
            fe_prefetch(self.ball.points + (other + 1) * self.ball.width - 1)
            self.others[count] = other
            count += not (holds(linked, degree, other) | (other == node))
            draws -= 1
        return count

    def train(self, batch, uint64_t seed, uint64_t number, double first_rate, double last_rate):
        cdef const int32_t[:, ::1] edges = batch.data
        cdef Py_ssize_t at, count, size = edges.shape[0]
        check_rows(&edges[0, 0], 2 * size, self.noise.shape[0])
        cdef uint64_t random = scramble(seed + scramble(number))
        cdef double loss = 0
        self.ball.owed, self.ball.most_square = 0, (1 - self.margin_at(last_rate)) ** 2
        with nogil:
            for at in range(size):
                if self.stop[0]:
                    break
                count = self.draw_others(&edges[at, 0], &random)
                loss -= log(step_edge(&self.ball, edges[at, 0], &self.others[0], count,
                                      first_rate + (last_rate - first_rate) * at / size))
        return size, loss, not loss < 1e300
