// The filter of fit/model/noise/kalman.py, in its symbols, for the states of correlated.py beside it.
#pragma once

#include "elementary.hpp"
#include "symmetric.hpp"
#include "table.hpp"

// The rows of the block of correlated noise.
enum Label { WHITE_FRACTION, SHORT_AMPLITUDE, SHORT_TIMESCALE, SPOT_AMPLITUDE, SPOT_PERIOD, SPOT_TURNS, SPOT_HARMONIC };

struct Cadence {
    int states;
    long epochs, instruments;
    std::vector<int> instrument;
    std::vector<double> time, gap, same_night;
    double steady_share = 0, faded = 0;

    explicit Cadence(const Fields& fields)
        : states(fields.number("states")), epochs(fields.table("time").size()),
          instruments(fields.number("instruments")), instrument(fields.indices("instrument", epochs, instruments)),
          time(fields.list("time")) {
        require(states == WHITE || states == NIGHTLY || states == SHORT_LIVED || states == ROTATION, "unknown noise");
        if (states == WHITE) return;
        gap = fields.list("gap", epochs), same_night = fields.list("same_night", epochs);
        steady_share = fields.number("steady_share"), faded = fields.number("faded");
    }

    int labels() const { return states == ROTATION ? 7 : states; }

    // Calls `work` with the number of states of correlated noise as a constant.
    template <class Work> auto with_states(Work work) const {
        if (states == NIGHTLY) return work(std::integral_constant<int, NIGHTLY>());
        if (states == SHORT_LIVED) return work(std::integral_constant<int, SHORT_LIVED>());
        return work(std::integral_constant<int, ROTATION>());
    }
};

// What the states do at one epoch.
template <class T, int N> struct Dynamics {
    Lanes<T> kept[pace(N - 1) + 1], h[N];
    bool same_night;  // if not, the night's state starts afresh, and its row of S is zero

    INLINE const Lanes<T>& decay(int i) const { return kept[pace(i)]; }
    static constexpr int sign(int i) { return i == 2 ? -1 : 1; }  // that state takes variance away
};

template <class T, int N> class States {
    const Cadence& cadence;
    Lanes<T> sizes[N];
    Doubles frequency;

  public:
    static constexpr int COUNT = N;
    Lanes<T> short_rate, spot_rate;
    Doubles shared_fraction;  // of each jitter
    Lanes<T>* nightly;        // (instrument)

    States(const Cadence& cadence, const Doubles* block, const Doubles* jitter)
        : cadence(cadence), shared_fraction(sqrt(max(1 - square(block[WHITE_FRACTION]), 1e-30))),
          nightly(scratch<Lanes<T>, States>(cadence.instruments)) {
        for (long j = 0; j < cadence.instruments; ++j) nightly[j] = as<T>(jitter[j] * shared_fraction);
        if constexpr (N >= SHORT_LIVED) {
            sizes[1] = as<T>(std::sqrt(2.0) * block[SHORT_AMPLITUDE]), sizes[2] = as<T>(block[SHORT_AMPLITUDE]);
            short_rate = as<T>(1 / max(block[SHORT_TIMESCALE], 1e-9));
        }
        if constexpr (N == ROTATION) {
            Doubles h = block[SPOT_HARMONIC], turning = std::sqrt(1 - cadence.steady_share) * block[SPOT_AMPLITUDE];
            Doubles roots[] = {1 - h, sqrt(2 * h * (1 - h)), h};
            for (int n = 0; n < HARMONICS; ++n) sizes[SHORT_LIVED + 2 * n] = as<T>(turning * roots[n]);
            sizes[STEADY_STATE] = as<T>(std::sqrt(cadence.steady_share) * block[SPOT_AMPLITUDE]);
            frequency = 1 / block[SPOT_PERIOD],
            spot_rate = as<T>(1 / max(block[SPOT_TURNS] * block[SPOT_PERIOD], 1e-9));
        }
    }

    INLINE void at(long epoch, Dynamics<T, N>& now) const {
        now.same_night = cadence.same_night[epoch], now.kept[0] = now.same_night;
        now.h[0] = nightly[cadence.instrument[epoch]];
        auto fade = [&](int state, const Lanes<T>& rate) INLINED {
            Lanes<T> kept = exp(-min(cadence.gap[epoch] * rate, cadence.faded));
            now.kept[pace(state)] = kept, now.kept[pace(state) + 1] = kept * kept;
        };
        if constexpr (N >= SHORT_LIVED) {
            fade(NIGHTLY, short_rate);
            now.h[1] = sizes[1], now.h[2] = sizes[2];
        }
        if constexpr (N == ROTATION) {
            fade(SHORT_LIVED, spot_rate);
            Direction<T> first = direction_at<T>(cadence.time[epoch] * frequency), wave = first;
            UNROLLED for (int i = SHORT_LIVED; i < STEADY_STATE; i += 2) {
                now.h[i] = sizes[i] * wave.cos, now.h[i + 1] = sizes[i] * wave.sin;
                wave = {wave.cos * first.cos - wave.sin * first.sin, wave.sin * first.cos + wave.cos * first.sin};
            }
            now.h[STEADY_STATE] = sizes[STEADY_STATE];
        }
    }
};

// The filter as it meets one epoch. Its user sets k, the weight of that epoch: 1 / D, unless it is doubted.
template <class T, int N> struct Filter : Dynamics<T, N> {
    Lanes<T> S[triangle(N, 0)], g[N], D, k;

    void rest() {
        for (auto& each : S) each = 0;
        for (auto& each : g) each = 0;
        k = 0;
    }

    // Its dynamics are set already. `before` may be itself. `own` is the variance of the white noise.
    INLINE void predict(const Filter& before, const Lanes<T>& own) {
        Lanes<T> last[N], against[N];
        EACH_STATE(i) last[i] = this->decay(i) * before.g[i], against[i] = -this->sign(i) * this->h[i];
        auto explained = [&](int j, int p) INLINED {
            auto kept = this->decay(j).parts[p], weighted = before.k.parts[p] * last[j].parts[p];
            return [&, j, p, kept, weighted](int i) INLINED {
                auto faded = (kept * this->decay(i).parts[p]) * before.S[triangle(i, j)].parts[p];
                return S[triangle(i, j)].parts[p] = faded + weighted * last[i].parts[p];
            };
        };
        Pass<T, N>{this->same_night}.add_product(explained, this->h, against);
        if (!this->same_night)
            EACH_STATE(i) S[triangle(i, 0)] = 0;
        D = own;
        EACH_STATE(i) g[i] = -against[i], D -= this->h[i] * against[i];
    }
};

// Calls `work` with the states of each sixteen of so many `lanes`, and the place of the first.
template <class Work>
void for_each_block_of_noise(const Cadence& cadence, const Table& block, const Table& jitter, long lanes, Work work) {
    block.shaped({cadence.labels(), lanes}), jitter.shaped({cadence.instruments, lanes});
    std::vector<Doubles> rows(cadence.labels()), jitters(cadence.instruments);
    for (long first = 0; first < lanes; first += WIDTH) {
        for (size_t n = 0; n < rows.size(); ++n) rows[n] = block.lanes(n, first);
        for (size_t n = 0; n < jitters.size(); ++n) jitters[n] = jitter.lanes(n, first);
        cadence.with_states([&](auto count) {
            States<double, count()> states(cadence, rows.data(), jitters.data());
            work(states, first);
        });
    }
}
