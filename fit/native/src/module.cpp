// All that Python sees. No other file knows of it.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "curvature.hpp"
#include "hamiltonian.hpp"
#include "periodogram.hpp"
#include "scan.hpp"
#include "sparse.hpp"

namespace py = pybind11;

namespace pybind11::detail {

template <> struct type_caster<Table> {
    PYBIND11_TYPE_CASTER(Table, const_name("numpy.ndarray"));

    bool load(handle source, bool) {
        auto given = array_t<double, array::c_style | array::forcecast>::ensure(source);
        if (!given) return false;
        value.shape.assign(given.shape(), given.shape() + given.ndim());
        value.values.assign(given.data(), given.data() + given.size());
        return true;
    }

    static handle cast(const Table& table, return_value_policy, handle) {
        return array_t<double>(table.shape, table.values.data()).release();
    }
};

template <> struct type_caster<Fields> {
    PYBIND11_TYPE_CASTER(Fields, const_name("dict"));

    bool load(handle source, bool) { return value.tables = source.cast<std::map<std::string, Table>>(), true; }
};

}  // namespace pybind11::detail

// Fading states reach numbers too small to be normal, on which some processors are a hundred times slower.
struct FlushToZero {
#ifdef __AVX2__
    unsigned before = _mm_getcsr();
    FlushToZero() { _mm_setcsr(before | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
    ~FlushToZero() { _mm_setcsr(before); }
#endif
};

PYBIND11_MODULE(MODULE, module) {
    py::call_guard<py::gil_scoped_release, FlushToZero> guard;
    py::module_local local;  // the builds for other processors have classes of the same names
    module.attr("SOURCE") = SOURCE;
    module.attr("MOST_COEFFICIENTS") = Curve::MOST_COEFFICIENTS;

    py::class_<Curve>(module, "Curve", local).def(py::init<Fields>()).def("velocity", &Curve::velocity, guard);
    py::class_<Posterior>(module, "Posterior", local)
        .def(py::init<Curve, Fields, Fields, bool>())
        .def("log_density", &Posterior::log_density, guard)
        .def("value_and_gradient", &Posterior::value_and_gradient, guard)
        .def("leapfrog", &leapfrog, guard)
        .def("iterate", &iterate, guard);
    py::class_<Mixture>(module, "Mixture", local)
        .def(py::init<Table, Table, Table, double>())
        .def("log_density", &Mixture::log_densities, guard)
        .def("log_parts", &Mixture::log_parts, guard);
    py::class_<Noise>(module, "Noise", local)
        .def(py::init<Fields>())
        .def("innovations", &Noise::innovations, guard)
        .def(
            "filter",
            [](const Noise& noise, Table block, Table jitter, Table variance) {
                return filter_of(noise.cadence, block, jitter, variance);
            },
            guard)
        .def(
            "gram",
            [](const Noise& noise, Table block, Table jitter, Table variance, Table columns, bool single) {
                return filtered_gram(noise.cadence, block, jitter, variance, columns, single);
            },
            guard);
    module.def("weighted_gram", &weighted_gram, guard);
    module.def("whiten", &whiten, guard);
    module.def("whiten_transposed", &whiten_transposed, guard);
    py::class_<Scan>(module, "Scan", local)
        .def(py::init<Curve, Table, Tables, Table, bool>())
        .def("normal_equations", &Scan::normal_equations, guard);
    py::class_<Sparse>(module, "Sparse", local)
        .def(py::init<Curve, Fields, long, Fields>())
        .def("weigh", &Sparse::weigh, guard)
        .def("score", &Sparse::score, guard);
    module.def("positive_factors", &positive_factors, guard);
    module.def("explained_by_sines", &explained_by_sines, guard);
}
