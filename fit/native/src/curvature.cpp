#include "curvature.hpp"

#include <algorithm>

#include "elementary.hpp"

namespace {

constexpr int MOST_SWEEPS = 20;
constexpr double LEAST_EIGENVALUE = 1e-12, NEGLIGIBLE = 1e-9;

struct Matrix {
    long d;
    std::vector<Doubles> values;

    explicit Matrix(long d) : d(d), values(d * d, 0) {}
    Doubles* operator[](long row) { return &values[row * d]; }
};

// Gives the lanes in which `matrix` is positive definite.
Mask cholesky(Matrix& matrix, Matrix& factor) {
    Mask positive = -1;
    for (long j = 0; j < matrix.d; ++j) {
        Doubles inverse = 0;
        for (long i = j; i < matrix.d; ++i) {
            Doubles rest = matrix[i][j];
            for (long k = 0; k < j; ++k) rest -= factor[i][k] * factor[j][k];
            if (i == j) positive = positive & (rest > 0), inverse = 1 / sqrt(rest);
            factor[i][j] = rest * inverse;
        }
    }
    return positive;
}

// Jacobi's method, which has no branch that differs between lanes. It leaves eigenvectors in the rows of `vectors`.
void diagonalise(Matrix& a, Matrix& vectors) {
    long d = a.d;
    for (long i = 0; i < d; ++i)
        for (long j = 0; j < d; ++j) vectors[i][j] = i == j;
    for (int sweep = 0, turned = 1; turned && sweep < MOST_SWEEPS; ++sweep) {
        turned = 0;
        for (long p = 0; p < d; ++p)
            for (long q = p + 1; q < d; ++q) {
                Doubles off = a[p][q], half_gap = 0.5 * (a[q][q] - a[p][p]);
                Mask matters = abs(off) > NEGLIGIBLE;
                if (!any(matters)) continue;
                Doubles tangent =
                    where(matters, off / (half_gap + with_sign_of(half_gap, sqrt(square(half_gap) + square(off)))), 0);
                Doubles cos = 1 / sqrt(1 + square(tangent)), sin = tangent * cos;
                Doubles first = a[p][p] - tangent * off, second = a[q][q] + tangent * off;
                auto turn = [&](Doubles& x, Doubles& y) {
                    Doubles old = x;
                    x = cos * old - sin * y, y = sin * old + cos * y;
                };
                for (long k = 0; k < d; ++k) turn(a[p][k], a[q][k]), turn(vectors[p][k], vectors[q][k]);
                a[p][p] = first, a[q][q] = second, a[p][q] = a[q][p] = where(matters, 0, off), turned = 1;
                for (long k = 0; k < d; ++k) a[k][p] = a[p][k], a[k][q] = a[q][k];
            }
    }
}

}  // namespace

Tables positive_factors(const Table& scaled, const Table& ridge) {
    long count = ridge.shaped({ANY, ANY}).length(), d = ridge.length(1);
    Tables results(2, scaled.shaped({count, d, d}));
    Matrix matrix(d), factor(d), inverse(d), rotated(d), vectors(d);
    std::vector<Doubles> added(d);
    for (long first = 0; first < count; first += WIDTH) {
        scaled.points(first, matrix[0]), ridge.points(first, added.data());
        // Near a peak the curvature is positive as it is. Elsewhere its negative eigenvalues change sign.
        if (Mask positive = cholesky(matrix, factor); any(positive == 0)) {
            for (long n = 0; n < d * d; ++n) rotated.values[n] = where(positive, 0, matrix.values[n]);
            diagonalise(rotated, vectors);
            for (long k = 0; k < d; ++k) {
                Doubles lift = -2 * min(rotated[k][k], 0);
                if (!any(lift > 0)) continue;
                for (long i = 0; i < d; ++i)
                    for (long j = 0; j <= i; ++j) matrix[i][j] += lift * vectors[k][i] * vectors[k][j];
            }
            for (long i = 0; i < d; ++i) added[i] += where(positive, 0, Doubles(2 * d * NEGLIGIBLE));
        }
        for (long i = 0; i < d; ++i) matrix[i][i] += added[i] + LEAST_EIGENVALUE;
        cholesky(matrix, factor);
        for (long i = 0; i < d; ++i) {
            inverse[i][i] = 1 / factor[i][i];
            for (long j = 0; j < i; ++j) {
                Doubles sum = 0;
                for (long k = j; k < i; ++k) sum -= factor[i][k] * inverse[k][j];
                inverse[i][j] = sum * inverse[i][i];
            }
        }
        results[0].set_points(first, factor[0]), results[1].set_points(first, inverse[0]);
    }
    return results;
}
