// The filter's states, and passes over the symmetric matrices that it keeps of them.
#pragma once

#include "lanes.hpp"

// The numbers of states. Each kind of noise has those of the one before: the night's, two short-lived ones, then a
// cosine and a sine for each of three harmonics, and the spots' steady part.
constexpr int WHITE = 0, NIGHTLY = 1, SHORT_LIVED = 3, ROTATION = 10;
constexpr int HARMONICS = 3, STEADY_STATE = 9;

#define EACH_STATE(i) UNROLLED for (int i = 0; i < N; ++i)

constexpr int triangle(int i, int j) { return i * (i + 1) / 2 + j; }

// States of one pace decay alike: the night's, each short-lived one, those that turn, and the steady one.
constexpr int PACES = 5;
constexpr int pace(int state) { return state < SHORT_LIVED ? state : state < STEADY_STATE ? 3 : 4; }

// A pass over a symmetric matrix. It takes one register's worth of lanes at a time, or its sums would not stay in
// registers, and it leaves out the night's column unless asked.
template <class T, int N> struct Pass {
    using Part = typename Lanes<T>::Part;
    static constexpr int PARTS = Lanes<T>::PARTS;
    bool with_night;

    // Or the compiler keeps more values than there are registers for.
    static INLINE void forget_loads() {
        if constexpr (N == ROTATION) asm volatile("" ::: "memory");
    }

    template <class Work> static INLINE void by_parts(Work work) {
        if constexpr (N == ROTATION) {
            _Pragma("GCC unroll 1") for (int p = 0; p < PARTS; ++p) forget_loads(), work(p);
        } else {
            EACH_PART work(p);
        }
    }

    template <class Work> INLINE void by_columns(Work work) const {
        if (with_night) work(0);
        UNROLLED for (int j = 1; j < N; ++j)
            forget_loads(), work(j);
    }

    // Adds the matrix times `vector` to `total`. `column(j, p)` gives its entries as a function of the row.
    template <class Column> INLINE void add_product(Column column, const Lanes<T>* vector, Lanes<T>* total) const {
        by_parts([&](int p) INLINED {
            Part sums[N];
            EACH_STATE(i) sums[i] = total[i].parts[p];
            by_columns([&](int j) INLINED {
                auto entry = column(j, p);
                Part factor = vector[j].parts[p];
                UNROLLED for (int i = j; i < N; ++i) {
                    Part value = in_register(entry(i));
                    sums[i] += value * factor;
                    if (j < i) sums[j] += value * vector[i].parts[p];
                }
            });
            EACH_STATE(i) total[i].parts[p] = sums[i];
        });
    }

    static INLINE auto columns_of(const Lanes<T>* matrix) {
        return [=](int j, int p) INLINED { return [=](int i) INLINED { return matrix[triangle(i, j)].parts[p]; }; };
    }

    // Adds the symmetric part of u vᵀ to the slopes `by_S`, and takes them back through the decay that is `kept`.
    // What that gives for the logarithm of each pace's decay is added to `by_log_kept`.
    INLINE void pull_back(Lanes<T>* by_S, const Lanes<T>* u, const Lanes<T>* v, const Lanes<T>* S, const Lanes<T>* kept,
                          Lanes<T>* by_log_kept) const {
        by_parts([&](int p) INLINED {
            Part sums[PACES], column[PACES];
            UNROLLED for (Part& sum : sums)
                sum = Part{};
            by_columns([&](int j) INLINED {
                Part half_u = T(0.5) * u[j].parts[p], half_v = T(0.5) * v[j].parts[p], own = kept[pace(j)].parts[p];
                UNROLLED for (Part& sum : column)
                    sum = Part{};
                UNROLLED for (int i = j; i < N; ++i) {
                    Part by = by_S[triangle(i, j)].parts[p] + u[i].parts[p] * half_v + v[i].parts[p] * half_u;
                    (i == j ? sums[pace(j)] : column[pace(i)]) += by * S[triangle(i, j)].parts[p];
                    by_S[triangle(i, j)].parts[p] = (own * kept[pace(i)].parts[p]) * by;
                }
                UNROLLED for (int a = 1; a <= pace(N - 1); ++a) {
                    if (j + 1 < N && a >= pace(j + 1)) sums[a] += column[a], sums[pace(j)] += column[a];
                }
            });
            UNROLLED for (int a = 1; a <= pace(N - 1); ++a)
                by_log_kept[a].parts[p] += T(2) * sums[a];
        });
    }
};
