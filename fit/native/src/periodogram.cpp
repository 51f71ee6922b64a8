#include "periodogram.hpp"

#include <algorithm>

#include "elementary.hpp"

namespace {

using Floats = Lanes<float>;
using Wave = Direction<float>;

constexpr long FINE = 16 * WIDTH;  // steps, after which the coarse frequency moves on

INLINE Wave doubled(const Wave& wave) { return {square(wave.cos) - square(wave.sin), 2 * wave.cos * wave.sin}; }

INLINE void add_product(Wave& sum, const float* coarse, const Wave& fine) {
    sum.cos += coarse[0] * fine.cos, sum.sin += coarse[0] * fine.sin;
    sum.cos -= coarse[1] * fine.sin, sum.sin += coarse[1] * fine.cos;
}

}  // namespace

// A wave at any of the frequencies is the product of a coarse wave and a fine one.
Table explained_by_sines(const Table& time, const Table& pulls, const Table& shares, double start, double step,
                         long count, double ridge) {
    long epochs = time.shaped({ANY}).length(), starts = (count + FINE - 1) / FINE;
    pulls.shaped({epochs}), shares.shaped({epochs});
    Table explained{count};
    double numbers[WIDTH];
    for (int lane = 0; lane < WIDTH; ++lane) numbers[lane] = lane;
    Doubles places = gather(numbers, 1, WIDTH);

    std::vector<float> coarse(starts * epochs * 6);  // the weighted waves for the three sums
    for (long first = 0; first < starts; first += WIDTH) {
        for (long n = 0; n < epochs; ++n) {
            Wave wave = direction_at<float>((start + step * FINE * (first + places)) * time[n]), twice = doubled(wave);
            Floats each[] = {shares[n] * twice.cos, shares[n] * twice.sin, shares[n] * wave.cos,
                             shares[n] * wave.sin,  pulls[n] * wave.cos,   pulls[n] * wave.sin};
            for (int lane = 0; lane < WIDTH && first + lane < starts; ++lane) {
                for (int k = 0; k < 6; ++k) coarse[((first + lane) * epochs + n) * 6 + k] = each[k][lane];
            }
        }
    }
    std::vector<Wave> fine(2 * epochs);
    for (long offset = 0; offset < std::min(FINE, count); offset += WIDTH) {
        for (long n = 0; n < epochs; ++n) {
            fine[2 * n] = direction_at<float>(step * (offset + places) * time[n]),
                     fine[2 * n + 1] = doubled(fine[2 * n]);
        }
        for (long first = offset; first < count; first += FINE) {
            Wave twice{0, 0}, mean{0, 0}, pulled{0, 0};
            const float* own = &coarse[first / FINE * epochs * 6];
            for (long n = 0; n < epochs; ++n, own += 6) {
                add_product(twice, own, fine[2 * n + 1]), add_product(mean, own + 2, fine[2 * n]),
                    add_product(pulled, own + 4, fine[2 * n]);
            }
            Floats spread = 1 + ridge - square(mean.cos) - square(mean.sin);
            Wave of_mean = doubled(mean), of_pull = doubled(pulled),
                 skew{twice.cos - of_mean.cos, twice.sin - of_mean.sin};
            Floats above =
                spread * (square(pulled.cos) + square(pulled.sin)) - skew.cos * of_pull.cos - skew.sin * of_pull.sin;
            explained.set_lanes(0, first,
                                as<double>(2 * above / (square(spread) - square(skew.cos) - square(skew.sin))));
        }
    }
    return explained;
}
