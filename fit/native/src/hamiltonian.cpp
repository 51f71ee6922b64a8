#include "hamiltonian.hpp"

#include <algorithm>

namespace {

using Vector = std::vector<Doubles>;

struct State {
    Vector x, gradient;
    Doubles value = 0;

    explicit State(long dimension) : x(dimension), gradient(dimension) {}

    void evaluate(const Posterior& posterior, bool with_gradient = true) {
        value = posterior.evaluate(x.data(), with_gradient ? gradient.data() : nullptr);
    }

    void move(const Mask& accept, const State& to) {
        for (size_t i = 0; i < x.size(); ++i)
            x[i] = where(accept, to.x[i], x[i]), gradient[i] = where(accept, to.gradient[i], gradient[i]);
        value = where(accept, to.value, value);
    }
};

Doubles squared_length(const Vector& vector) {
    Doubles total = 0;
    for (const Doubles& each : vector) total += each * each;
    return total;
}

// `stride` (coordinate, coordinate) is the step size times a root of the inverse metric.
void follow_path(const Posterior& posterior, State& state, Vector& momentum, const Vector& stride, int steps) {
    long d = momentum.size();
    auto kick = [&](double share) {
        for (long i = 0; i < d; ++i) {
            Doubles force = share * state.gradient[i];
            for (long j = 0; j < d; ++j) momentum[j] += stride[i * d + j] * force;
        }
    };
    for (int step = 0; step < steps; ++step) {
        kick(step ? 1 : 0.5);
        for (long i = 0; i < d; ++i) {
            Doubles x = state.x[i];
            for (long j = 0; j < d; ++j) x += stride[i * d + j] * momentum[j];
            state.x[i] = x;
        }
        state.evaluate(posterior);
    }
    if (steps) kick(0.5);
}

// The labels that `uniform` draws, where `share` gives each one's probability.
template <class Share> Doubles draw_label(long count, const Doubles& uniform, Share share) {
    Doubles label = 0, below = 0;
    for (long k = 0; k < count; ++k) {
        Doubles own = share(k);
        label = where((own > 0) & ((below < uniform) | (below == 0)), k, label), below += own;
    }
    return label;
}

// Each lane's own among so many values.
template <class Value> Doubles of_label(long count, const Doubles& label, Value value) {
    Doubles result = value(0);
    for (long k = 1; k < count; ++k) result = where(label == k, Doubles(value(k)), result);
    return result;
}

// The components' shares of a mixture's density at a point.
struct Shares {
    const Mixture& mixture;
    Vector parts;
    Doubles whole = 0;

    explicit Shares(const Mixture& mixture) : mixture(mixture), parts(mixture.size()) {}

    Shares& at(const Vector& x) { return whole = mixture.log_density(x.data(), parts.data()), *this; }
    Doubles draw(const Doubles& uniform) const {
        return draw_label(parts.size(), uniform, [&](long k) { return exp(parts[k] - whole); });
    }
    Doubles log_share(const Doubles& label) const {
        return of_label(parts.size(), label, [&](long k) { return parts[k]; }) - whole;
    }
};

// `choice` (source, goal) has the probability of each goal. `uniform` is for the source, the goal and the test.
void hop(const Posterior& posterior, Shares& shares, const Table& choice, const Doubles* uniform, State& state,
         State& offer) {
    const Table& means = shares.mixture.means;
    long count = means.length(), d = state.x.size();
    auto chance = [&](const Doubles& from, long to) {
        return of_label(count, from, [&](long k) { return choice[k * count + to]; });
    };
    auto chance_of = [&](const Doubles& from, const Doubles& to) {
        return of_label(count, to, [&](long k) { return chance(from, k); });
    };
    Doubles source = shares.at(state.x).draw(uniform[0]), log_share = shares.log_share(source);
    Doubles goal = draw_label(count, uniform[1], [&](long k) { return chance(source, k); });
    for (long i = 0; i < d; ++i) {
        auto mean = [&](long k) { return means[k * d + i]; };
        offer.x[i] = state.x[i] + of_label(count, goal, mean) - of_label(count, source, mean);
    }
    offer.evaluate(posterior, false);
    Doubles gain = offer.value - state.value + shares.at(offer.x).log_share(goal) - log_share;
    state.move(gain > log(uniform[2] * chance_of(source, goal) / chance_of(goal, source)), offer);
}

// Along `step`, by `size` times its length. Like a hop, it leaves the gradient out of date.
void walk(const Posterior& posterior, const Table& step, const Doubles& size, const Doubles& uniform, State& state,
          State& offer) {
    for (size_t i = 0; i < state.x.size(); ++i) offer.x[i] = state.x[i] + size * step[i];
    offer.evaluate(posterior, false);
    state.move(offer.value - state.value > log(uniform), offer);
}

}  // namespace

Tables leapfrog(const Posterior& posterior, const Table& points, const Table& momenta, const Table& gradients,
                const Table& strides, int steps) {
    long d = posterior.dimension(), count = points.shaped({ANY, d}).length();
    momenta.shaped({count, d}), gradients.shaped({count, d}), strides.shaped({count, d, d});
    require(steps > 0, "a path needs a step");
    Tables ends{points, momenta, gradients, Table{count}};
    State state(d);
    Vector momentum(d), stride(d * d);
    for (long first = 0; first < count; first += WIDTH) {
        points.points(first, state.x.data()), gradients.points(first, state.gradient.data());
        momenta.points(first, momentum.data()), strides.points(first, stride.data());
        follow_path(posterior, state, momentum, stride, steps);
        ends[0].set_points(first, state.x.data()), ends[1].set_points(first, momentum.data());
        ends[2].set_points(first, state.gradient.data()), ends[3].set_lanes(0, first, state.value);
    }
    return ends;
}

Tables iterate(const Posterior& posterior, const Mixture& modes, const Table& roots, const Mixture& jumps,
               const Mixture* hops, const Fields& given) {
    long d = posterior.dimension(), iterations = given.number("iterations"), count = modes.size();
    require(modes.dimension() == d && jumps.dimension() == d && (!hops || hops->dimension() == d),
            "the dimensions differ");
    roots.shaped({count, d, d});
    const Table& momenta = given.table("momenta").shaped({iterations * WIDTH, d});
    const Table& offers = given.table("offers").shaped({iterations * WIDTH, d});
    const Table& uniforms = given.table("uniform").shaped({iterations * WIDTH, ANY});
    require(uniforms.length(1) >= 4 && (uniforms.length(1) - 4) % 3 == 0, "the uniform numbers are too few");
    const Table* choice = hops ? &given.table("choice").shaped({hops->size(), hops->size()}) : nullptr;
    long walks = given.has("walk") ? given.table("walk_sizes").shaped({ANY, iterations * WIDTH}).length() : 0;
    if (walks) given.table("walk").shaped({d}), given.table("walk_uniform").shaped({walks, iterations * WIDTH});
    bool further_moves = walks || hops;  // after which one gradient serves them all
    double done = given.number("done"), adaptation = given.number("adaptation"),
           acceptance = given.number("acceptance");
    double duration = given.number("duration"), most_steps = given.number("most_steps");
    int leading = given.indices("leading", 1, count)[0];

    Table log_step = given.table("log_step").shaped({count}), taken{};
    Table visited{iterations * WIDTH, d}, log_ratios{iterations, WIDTH};
    State state(d), offer(d);
    given.table("points").shaped({WIDTH, d}).points(0, state.x.data());
    given.table("gradients").shaped({WIDTH, d}).points(0, state.gradient.data());
    state.value = given.table("values").shaped({WIDTH}).lanes(0, 0);
    Vector momentum(d), stride(d * d), uniform(uniforms.length(1));
    Shares of_modes(modes), of_jumps(jumps), of_hops(hops ? *hops : modes);
    taken.values = {0};

    for (long iteration = 0; iteration < iterations; ++iteration) {
        long first = iteration * WIDTH;
        uniforms.points(first, uniform.data()), momenta.points(first, momentum.data());
        Doubles for_label = uniform[0], for_size = uniform[1], for_path = uniform[2], for_jump = uniform[3];
        Doubles label = count > 1 ? of_modes.at(state.x).draw(for_label) : 0;
        Doubles log_share = count > 1 ? of_modes.log_share(label) : 0;
        Doubles size = exp(of_label(count, label, [&](long k) { return log_step[k]; }));
        size *= where(for_size < 0.1, 0.05 + 4 * for_size, 0.45 + 0.55 * for_size);
        for (long k = 0; k < count; ++k) {
            if (Mask own = label == k; any(own)) {
                for (long n = 0; n < d * d; ++n) stride[n] = where(own, size * roots[k * d * d + n], stride[n]);
            }
        }
        int steps = std::min(std::ceil(duration / std::exp(log_step[leading])), most_steps);
        taken[0] += steps;

        offer = state;
        Doubles log_ratio = 0.5 * squared_length(momentum) - state.value - log_share;
        follow_path(posterior, offer, momentum, stride, steps);
        log_ratio += offer.value - 0.5 * squared_length(momentum);
        if (count > 1) log_ratio += of_modes.at(offer.x).log_share(label);
        log_ratio = where(is_finite(offer.value) & (log_ratio == log_ratio), log_ratio, -ENDLESS);
        state.move(log_ratio > log(for_path), offer);

        offers.points(first, offer.x.data());
        offer.evaluate(posterior, !further_moves);
        Doubles offered = offer.value - of_jumps.at(offer.x).whole, held = state.value - of_jumps.at(state.x).whole;
        state.move(offered - held > log(for_jump), offer);
        for (long n = 0; n < walks; ++n) {
            Doubles size = given.table("walk_sizes").lanes(n, first);
            walk(posterior, given.table("walk"), size, given.table("walk_uniform").lanes(n, first), state, offer);
        }
        visited.set_points(first, state.x.data()), log_ratios.set_lanes(iteration, 0, log_ratio);
        for (size_t n = 4; hops && n < uniform.size(); n += 3)
            hop(posterior, of_hops, *choice, &uniform[n], state, offer);
        if (further_moves) state.evaluate(posterior);

        Doubles surplus = exp(min(log_ratio, 0)) - acceptance;
        for (long k = 0; k < count; ++k) {
            double sum = 0, visits = 0;
            for (int chain = 0; chain < WIDTH; ++chain)
                if (label[chain] == k) sum += surplus[chain], ++visits;
            log_step[k] =
                std::min(log_step[k] + adaptation * 2 * sum / (visits + 2) / std::sqrt(done + iteration + 2), 0.4);
        }
    }

    Tables outcome{Table{WIDTH, d}, Table{WIDTH}, Table{WIDTH, d}, log_step, taken, visited, log_ratios};
    outcome[0].set_points(0, state.x.data()), outcome[1].set_lanes(0, 0, state.value);
    outcome[2].set_points(0, state.gradient.data()), outcome[5].shape = {iterations, WIDTH, d};
    return outcome;
}
