#include "whitening.hpp"

#include <algorithm>

namespace {

// Calls `work` with each epoch and its filter, which believes every point.
template <int N, class Work>
void run_filter(const States<double, N>& states, const Table& variance, long first, Work work) {
    Filter<double, N> filter;
    filter.rest();
    for (long n = 0; n < variance.length(); ++n) {
        states.at(n, filter);
        filter.predict(filter, variance.lanes(n, first) - square(filter.h[0]));
        filter.k = 1 / filter.D;
        work(n, filter);
    }
}

// Sums of products of innovations. A few epochs are taken together, so that each sum is loaded less often.
class Gram {
    static constexpr int HELD = 4;
    long size, held = 0;
    std::vector<Doubles> sums, innovations, weighted;
    LogProduct scales;

    void flush() {
        for (; held < HELD; ++held)
            for (long c = 0; c < size; ++c) innovations[c * HELD + held] = weighted[c * HELD + held] = 0;
        for (long i = 0; i < size; ++i) {
            Doubles own[HELD];
            std::copy_n(&weighted[i * HELD], HELD, own);
            for (long j = 0; j <= i; ++j) {
                Doubles sum = sums[i * size + j];
                UNROLLED for (int n = 0; n < HELD; ++n)
                    sum += own[n] * innovations[j * HELD + n];
                sums[i * size + j] = sum;
            }
        }
        held = 0;
    }

  public:
    explicit Gram(long size) : size(size), sums(size * size, 0), innovations(size * HELD), weighted(size * HELD) {}

    template <class Innovation> INLINE void add(const Doubles& precision, Innovation of_column) {
        for (long c = 0; c < size; ++c) {
            Doubles z = of_column(c);
            innovations[c * HELD + held] = z, weighted[c * HELD + held] = z * precision;
        }
        scales.times(sqrt(precision));
        if (++held == HELD) flush();
    }

    void store(Tables& results, long first) {
        flush();
        for (long i = 0; i < size; ++i)
            for (long j = 0; j < i; ++j) sums[j * size + i] = sums[i * size + j];
        results[0].set_points(first, sums.data()), results[1].set_lanes(0, first, scales.value());
    }
};

// Only the columns' own recursions are in the precision T. The filter and the sums need double.
template <class T, int N>
void add_innovations(Gram& gram, const States<double, N>& states, const Table& variance, long first,
                     const Table& columns) {
    long size = columns.length(1);
    std::vector<Lanes<T>> means(size * N, 0);
    run_filter(states, variance, first, [&](long n, auto& filter) {
        Lanes<T> p[N], h[N], gain[N];
        EACH_STATE(i)
            p[i] = as<T>(filter.decay(i)), h[i] = as<T>(filter.h[i]) * p[i], gain[i] = as<T>(filter.g[i] * filter.k);
        gram.add(filter.k, [&](long c) {
            Lanes<T> z = columns[n * size + c], *mean = &means[c * N];
            EACH_STATE(i) z -= h[i] * mean[i];
            EACH_STATE(i) mean[i] = p[i] * mean[i] + gain[i] * z;
            return as<double>(z);
        });
    });
}

// Calls `work` with each sixteen of `columns` (epoch, column), which it changes.
template <class Work> Table by_columns(const OneFilter& filter, const Table& columns, Work work) {
    Table result{filter.epochs, columns.shaped({filter.epochs, ANY}).length(1)};
    std::vector<Doubles> values(filter.epochs);
    for (long first = 0; first < columns.length(1); first += WIDTH) {
        for (long n = 0; n < filter.epochs; ++n) values[n] = columns.lanes(n, first);
        work(values.data());
        for (long n = 0; n < filter.epochs; ++n) result.set_lanes(n, first, values[n]);
    }
    return result;
}

}  // namespace

Tables filter_of(const Cadence& cadence, const Table& block, const Table& jitter, const Table& variance) {
    require(cadence.states != WHITE, "white noise has no filter");
    long lanes = variance.shaped({cadence.epochs, ANY}).length(1);
    Tables fields(4, Table{cadence.epochs, cadence.states, lanes});
    fields[0] = Table{cadence.epochs, lanes};
    for_each_block_of_noise(cadence, block, jitter, lanes, [&](auto& states, long first) {
        run_filter(states, variance, first, [&](long n, auto& filter) {
            fields[0].set_lanes(n, first, sqrt(filter.k));
            for (int i = 0; i < cadence.states; ++i) {
                Doubles values[] = {filter.decay(i), filter.h[i], filter.g[i] * filter.k};
                for (int field = 1; field < 4; ++field)
                    fields[field].set_lanes(n * cadence.states + i, first, values[field - 1]);
            }
        });
    });
    return fields;
}

Table whiten(const Tables& fields, const Table& columns) {
    OneFilter filter(fields);
    return by_columns(filter, columns, [&](Doubles* values) {
        filter.innovate(values);
        for (long n = 0; n < filter.epochs; ++n) values[n] *= filter.scale[n];
    });
}

Table whiten_transposed(const Tables& fields, const Table& columns) {
    OneFilter filter(fields);
    return by_columns(filter, columns, [&, states = filter.states](Doubles* values) {
        Doubles later[ROTATION] = {};
        for (long n = filter.epochs - 1; n >= 0; --n) {
            values[n] *= filter.scale[n];
            for (long i = 0; i < states; ++i) values[n] += filter.gain[n * states + i] * later[i];
            for (long i = 0; i < states; ++i) {
                later[i] = filter.decay[n * states + i] * (later[i] - filter.loading[n * states + i] * values[n]);
            }
        }
    });
}

Tables filtered_gram(const Cadence& cadence, const Table& block, const Table& jitter, const Table& variance,
                     const Table& columns, bool single) {
    require(cadence.states != WHITE, "white noise has no filter");
    long lanes = variance.shaped({cadence.epochs, ANY}).length(1);
    long size = columns.shaped({cadence.epochs, ANY}).length(1);
    Tables results{Table{lanes, size, size}, Table{lanes}};
    for_each_block_of_noise(cadence, block, jitter, lanes, [&](auto& states, long first) {
        Gram gram(size);
        if (single) add_innovations<float>(gram, states, variance, first, columns);
        else add_innovations<double>(gram, states, variance, first, columns);
        gram.store(results, first);
    });
    return results;
}

Tables weighted_gram(const Table& variance, const Table& columns) {
    long epochs = variance.shaped({ANY, ANY}).length(), lanes = variance.length(1),
         size = columns.shaped({epochs, ANY}).length(1);
    Tables results{Table{lanes, size, size}, Table{lanes}};
    for (long first = 0; first < lanes; first += WIDTH) {
        Gram gram(size);
        for (long n = 0; n < epochs; ++n) {
            gram.add(1 / variance.lanes(n, first), [&](long c) { return Doubles(columns[n * size + c]); });
        }
        gram.store(results, first);
    }
    return results;
}
