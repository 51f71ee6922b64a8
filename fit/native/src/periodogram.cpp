#include "periodogram.hpp"

#include <numeric>

#include "elementary.hpp"

namespace {

using Wave = Direction<float>;

constexpr long FINE = 32 * WIDTH;  // steps, in the middle of which lies each coarse frequency

INLINE Wave doubled(const Wave& wave) { return {square(wave.cos) - square(wave.sin), 2 * wave.cos * wave.sin}; }

INLINE Wave times(double weight, const Wave& wave) { return {weight * wave.cos, weight * wave.sin}; }

// For the three sums: the weights at twice the frequency, the weights, and the pulls.
struct Waves {
    Wave twice, mean, pulled;
};

// The four products of a coarse wave's parts with a fine one's give the sums at their sum and at their difference.
struct Products {
    Floats cos_cos, sin_sin, cos_sin, sin_cos;

    INLINE void add(const Wave& coarse, int lane, const Wave& fine) {
        float cos = coarse.cos[lane], sin = coarse.sin[lane];
        cos_cos += cos * fine.cos, sin_sin += sin * fine.sin, cos_sin += cos * fine.sin, sin_cos += sin * fine.cos;
    }
    INLINE Wave sum(int sign) const { return {cos_cos - sign * sin_sin, sin_cos + sign * cos_sin}; }
};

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
    Table explained{(count + FINE - 1) / FINE * FINE};
    double numbers[WIDTH];
    std::iota(numbers, numbers + WIDTH, 0);
    Doubles places = gather(numbers, 1, WIDTH);
    std::vector<Waves> coarse(epochs);  // weighted, with one coarse frequency in each lane
    std::vector<Wave> fine(2 * epochs);

    for (long base = 0; base < count; base += WIDTH * FINE) {
        for (long n = 0; n < epochs; ++n) {
            Wave wave = direction_at<float>((start + step * (base + FINE * places + (FINE - 1) / 2.0)) * time[n]);
            coarse[n] = {times(shares[n], doubled(wave)), times(shares[n], wave), times(pulls[n], wave)};
        }
        for (long offset = 0; offset < FINE / 2; offset += WIDTH) {
            for (long n = 0; n < epochs; ++n) {
                fine[2 * n] = direction_at<float>(step * (offset + 0.5 + places) * time[n]);
                fine[2 * n + 1] = doubled(fine[2 * n]);
            }
            for (long lane = 0; lane < WIDTH && base + lane * FINE < count; ++lane) {
                Products twice{}, mean{}, pulled{};
                for (long n = 0; n < epochs; ++n) {
                    twice.add(coarse[n].twice, lane, fine[2 * n + 1]);
                    mean.add(coarse[n].mean, lane, fine[2 * n]);
                    pulled.add(coarse[n].pulled, lane, fine[2 * n]);
                }
                double* middle = &explained[base + lane * FINE + FINE / 2];
                for (int sign : {1, -1}) {
                    Floats power = explained_by({twice.sum(sign), mean.sum(sign), pulled.sum(sign)}, ridge);
                    scatter(as<double>(power), middle + sign * offset - (sign < 0), sign, WIDTH);
                }
            }
        }
    }
    explained.shape = {count}, explained.values.resize(count);
    return explained;
}
