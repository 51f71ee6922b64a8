// The normal equations of one more orbit, for many shapes: see fit/search/scan.py.
#pragma once

#include "curve.hpp"
#include "whitening.hpp"

class Scan {
  public:
    // The first of `rows` (row, epoch) is the data's, and the others are what adjusts.
    Scan(const Curve& curve, const Table& time, const Tables& whitener, const Table& rows, bool single);

    // (5, trial): cc, cs, ss and the data's pulls on c and s, for `shapes` (3, trial): frequency, anomaly and e.
    Table normal_equations(const Table& shapes) const;

  private:
    template <class T> Table normal_equations_in(const Table& shapes) const;

    Curve curve;
    std::vector<double> time;
    OneFilter filter;
    Table rows;
    bool single;
};
