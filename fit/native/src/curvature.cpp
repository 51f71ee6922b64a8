#include "curvature.hpp"

#include <algorithm>

#include "elementary.hpp"

namespace {

constexpr int MOST_SWEEPS = 20;
constexpr double LEAST_EIGENVALUE = 1e-12;
constexpr double ROUNDING = 1e-7;  // of single precision, which is ample for a curvature found from differences

template <class T> struct Square {
    long d;
    std::vector<Lanes<T>> values;

    explicit Square(long d) : d(d), values(d * d, 0) {}
    Lanes<T>* operator[](long row) { return &values[row * d]; }
};
using Matrix = Square<double>;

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
void diagonalise(Square<float>& a, Square<float>& vectors, const Floats& negligible) {
    long d = a.d;
    for (long i = 0; i < d; ++i)
        for (long j = 0; j < d; ++j) vectors[i][j] = i == j;
    for (int sweep = 0, turned = 1; turned && sweep < MOST_SWEEPS; ++sweep) {
        turned = 0;
        for (long p = 0; p < d; ++p)
            for (long q = p + 1; q < d; ++q) {
                Floats off = a[p][q], half_gap = 0.5 * (a[q][q] - a[p][p]);
                auto matters = abs(off) > negligible;
                if (!any(matters)) continue;
                Floats tangent =
                    where(matters, off / (half_gap + with_sign_of(half_gap, sqrt(square(half_gap) + square(off)))), 0);
                Floats cos = 1 / sqrt(1 + square(tangent)), sin = tangent * cos;
                Floats first = a[p][p] - tangent * off, second = a[q][q] + tangent * off;
                auto turn = [&](Floats& x, Floats& y) {
                    Floats old = x;
                    x = cos * old - sin * y, y = sin * old + cos * y;
                };
                for (long k = 0; k < d; ++k) turn(a[p][k], a[q][k]), turn(vectors[p][k], vectors[q][k]);
                a[p][p] = first, a[q][q] = second, a[p][q] = a[q][p] = where(matters, 0, off), turned = 1;
                for (long k = 0; k < d; ++k) a[k][p] = a[p][k], a[k][q] = a[q][k];
            }
    }
}

// Changes the sign of the negative eigenvalues of `matrix`, in the lanes that are not `positive` already.
void make_positive(Matrix& matrix, const Mask& positive) {
    long d = matrix.d;
    Square<float> rotated(d), vectors(d);
    Doubles norm = 0;
    for (long n = 0; n < d * d; ++n) {
        Doubles entry = where(positive, 0, matrix.values[n]);
        rotated.values[n] = as<float>(entry), norm += square(entry);
    }
    norm = sqrt(norm);
    diagonalise(rotated, vectors, as<float>(ROUNDING / d * norm));
    for (long k = 0; k < d; ++k) {
        Doubles lift = -2 * min(as<double>(rotated[k][k]), 0);
        if (!any(lift > 0)) continue;
        for (long i = 0; i < d; ++i) {
            Doubles scaled = lift * as<double>(vectors[k][i]);
            for (long j = 0; j <= i; ++j) matrix[i][j] += scaled * as<double>(vectors[k][j]);
        }
    }
    for (long i = 0; i < d; ++i) matrix[i][i] += 4 * ROUNDING * norm;
}

}  // namespace

Tables positive_factors(const Table& scaled, const Table& ridge) {
    long count = ridge.shaped({ANY, ANY}).length(), d = ridge.length(1);
    Tables results(2, scaled.shaped({count, d, d}));
    Matrix matrix(d), factor(d), inverse(d);
    std::vector<Doubles> added(d);
    for (long first = 0; first < count; first += WIDTH) {
        scaled.points(first, matrix[0]), ridge.points(first, added.data());
        if (Mask positive = cholesky(matrix, factor); any(positive == 0)) make_positive(matrix, positive);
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
