#include "periodogram.hpp"

#include <numeric>

#include "elementary.hpp"

namespace {

using Wave = Direction<float>;

constexpr long FINE = 16 * WIDTH;  // steps, after which the coarse frequency moves on

INLINE Wave doubled(const Wave& wave) { return {square(wave.cos) - square(wave.sin), 2 * wave.cos * wave.sin}; }

INLINE Wave times(double weight, const Wave& wave) { return {weight * wave.cos, weight * wave.sin}; }

// For the three sums: the weights at twice the frequency, the weights, and the pulls.
struct Waves {
    Wave twice, mean, pulled;
};

INLINE void add_product(Wave& sum, const Wave& coarse, int lane, const Wave& fine) {
    float cos = coarse.cos[lane], sin = coarse.sin[lane];
    sum.cos += cos * fine.cos, sum.sin += cos * fine.sin;
    sum.cos -= sin * fine.sin, sum.sin += sin * fine.cos;
}

INLINE Floats explained_by(const Waves& sums, double ridge) {
    auto [twice, mean, pulled] = sums;
    Floats spread = 1 + ridge - square(mean.cos) - square(mean.sin);
    Wave of_mean = doubled(mean), of_pull = doubled(pulled), skew{twice.cos - of_mean.cos, twice.sin - of_mean.sin};
    Floats above = spread * (square(pulled.cos) + square(pulled.sin)) - skew.cos * of_pull.cos - skew.sin * of_pull.sin;
    return 2 * above / (square(spread) - square(skew.cos) - square(skew.sin));
}

}  // namespace

// A wave at any of the frequencies is the product of a coarse wave and a fine one.
Table explained_by_sines(const Table& time, const Table& pulls, const Table& shares, double start, double step,
                         long count, double ridge) {
    long epochs = time.shaped({ANY}).length();
    pulls.shaped({epochs}), shares.shaped({epochs});
    Table explained{count};
    double numbers[WIDTH];
    std::iota(numbers, numbers + WIDTH, 0);
    Doubles places = gather(numbers, 1, WIDTH);
    std::vector<Waves> coarse(epochs);  // weighted, with one coarse frequency in each lane
    std::vector<Wave> fine(2 * epochs);

    for (long base = 0; base < count; base += WIDTH * FINE) {
        for (long n = 0; n < epochs; ++n) {
            Wave wave = direction_at<float>((start + step * FINE * (base / FINE + places)) * time[n]);
            coarse[n] = {times(shares[n], doubled(wave)), times(shares[n], wave), times(pulls[n], wave)};
        }
        for (long offset = 0; offset < FINE && base + offset < count; offset += WIDTH) {
            for (long n = 0; n < epochs; ++n) {
                fine[2 * n] = direction_at<float>(step * (offset + places) * time[n]);
                fine[2 * n + 1] = doubled(fine[2 * n]);
            }
            for (long lane = 0, first = base + offset; lane < WIDTH && first < count; ++lane, first += FINE) {
                Waves sums{};
                for (long n = 0; n < epochs; ++n) {
                    add_product(sums.twice, coarse[n].twice, lane, fine[2 * n + 1]);
                    add_product(sums.mean, coarse[n].mean, lane, fine[2 * n]);
                    add_product(sums.pulled, coarse[n].pulled, lane, fine[2 * n]);
                }
                explained.set_lanes(0, first, as<double>(explained_by(sums, ridge)));
            }
        }
    }
    return explained;
}
