// What comes from Python and goes back: arrays of doubles, and sets of them by name.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "lanes.hpp"

constexpr long ANY = -1;

inline void require(bool condition, const char* fault) {
    if (!condition) throw std::invalid_argument(fault);
}

struct Table {
    std::vector<long> shape;
    std::vector<double> values;

    Table() = default;
    Table(std::initializer_list<long> lengths) : shape(lengths) {
        long size = 1;
        for (long length : shape) size *= length;
        values.resize(size);
    }

    long size() const { return values.size(); }
    long length(int axis = 0) const { return shape.at(axis); }
    double operator[](long index) const { return values[index]; }
    double& operator[](long index) { return values[index]; }

    const Table& shaped(std::initializer_list<long> lengths) const {
        bool fits = lengths.size() == shape.size();
        for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
            fits = lengths.begin()[axis] == ANY || lengths.begin()[axis] == shape[axis];
        }
        require(fits, "an array has the wrong shape");
        return *this;
    }

    // With lanes on the last axis. A row counts over all the others.
    Doubles lanes(long row, long first) const {
        return gather(&values[row * shape.back() + first], 1, shape.back() - first);
    }
    void set_lanes(long row, long first, const Doubles& given) {
        scatter(given, &values[row * shape.back() + first], 1, shape.back() - first);
    }

    // With lanes on the first axis: all the other numbers of each.
    void points(long first, Doubles* into) const {
        long each = size() / shape[0];
        for (long n = 0; n < each; ++n) into[n] = gather(&values[first * each + n], each, shape[0] - first);
    }
    void set_points(long first, const Doubles* given) {
        long each = size() / shape[0];
        for (long n = 0; n < each; ++n) scatter(given[n], &values[first * each + n], each, shape[0] - first);
    }
};

using Tables = std::vector<Table>;

struct Fields {
    std::map<std::string, Table> tables;

    bool has(const std::string& name) const { return tables.count(name); }

    const Table& table(const std::string& name) const {
        if (!has(name)) throw std::invalid_argument("the field " + name + " is missing");
        return tables.at(name);
    }

    template <class T = double> std::vector<T> list(const std::string& name, long size = ANY) const {
        const Table& found = table(name);
        if (size != ANY && found.size() != size)
            throw std::invalid_argument("the field " + name + " has the wrong size");
        return {found.values.begin(), found.values.end()};
    }

    double number(const std::string& name) const { return list(name, 1)[0]; }

    // Places in something of this `length`.
    std::vector<int> indices(const std::string& name, long size, long length) const {
        for (double index : list(name, size)) require(index >= 0 && index < length, "an index is out of range");
        return list<int>(name);
    }
};

// Room that is reused from call to call, for each type of `Owner`. A search holds hundreds of posteriors at once.
template <class Item, class Owner> Item* scratch(long size) {
    static thread_local std::vector<Item> room;
    if (long(room.size()) < size) room.resize(size);
    return room.data();
}
