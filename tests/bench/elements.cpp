#include "elements.hpp"

#include <array>
#include <cmath>

namespace bench {
namespace {

/// For each point of a line, its entries for the point before, itself and the next.
using Tridiagonal = std::vector<std::array<double, 3>>;

/// The integrals of products of two shape functions: of both slopes, of the row's alone, the column's, or neither.
struct Line {
  Tridiagonal both, row, column, neither;

  const Tridiagonal& with_slopes(bool of_row, bool of_column) const {
    return of_row ? (of_column ? both : row) : (of_column ? column : neither);
  }
};

std::vector<double> widths(int n, double first) {
  std::vector<double> all(n);
  for (int k = 0; k < n; ++k) all[k] = std::pow(first, 1 - k / (n - 1.0));
  return all;
}

enum class Held { none, first, last };

Line linear_elements(const std::vector<double>& widths, Held held) {
  const Tridiagonal zeros(widths.size() + 1);
  Line line{zeros, zeros, zeros, zeros};
  for (std::size_t cell = 0; cell < widths.size(); ++cell) {
    for (const int i : {0, 1}) {
      for (const int j : {0, 1}) {
        line.both[cell + i][1 + j - i] += (i == j ? 1 : -1) / widths[cell];
        line.row[cell + i][1 + j - i] += i - 0.5;
        line.column[cell + i][1 + j - i] += j - 0.5;
        line.neither[cell + i][1 + j - i] += widths[cell] / (i == j ? 3 : 6);
      }
    }
  }
  for (Tridiagonal* part : {&line.both, &line.row, &line.column, &line.neither}) {
    if (held != Held::none) part->erase(held == Held::first ? part->begin() : part->end() - 1);
  }
  return line;
}

Line finite_volumes(const std::vector<double>& widths, Held held) {
  Line line{Tridiagonal(widths.size()), {}, {}, Tridiagonal(widths.size())};
  for (std::size_t cell = 0; cell < widths.size(); ++cell) {
    line.neither[cell][1] = widths[cell];
    if (cell == 0) continue;
    const double flow = 2 / (widths[cell - 1] + widths[cell]);
    line.both[cell][0] = line.both[cell - 1][2] = -flow;
    line.both[cell][1] += flow;
    line.both[cell - 1][1] += flow;
  }
  if (held == Held::last) line.both.back()[1] += 2 / widths.back();
  return line;
}

/// `entry(integral, i, j)` gives that of a block, where `integral(d, e)` has the row's slope along d and the column's
/// along e.
template <class Entry>
HostMatrix on_box(const std::array<Line, 3>& lines, int points, int block, const Entry& entry) {
  std::array<int, 3> sides{};
  for (const int axis : {0, 1, 2}) sides[axis] = static_cast<int>(lines[axis].both.size());
  HostMatrix matrix;
  for (int row = 0; row < block * sides[0] * sides[1] * sides[2]; ++row) {
    const int node = row / block;
    const std::array at{node % sides[0], node / sides[0] % sides[1], node / sides[0] / sides[1]};
    if (block > 1) matrix.coordinates.push_back(at[row % block]);
    for (int k = 0; k < 27; ++k) {
      const std::array step{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      bool is_neighbour = points == 27 || std::abs(step[0]) + std::abs(step[1]) + std::abs(step[2]) <= 1;
      for (const int axis : {0, 1, 2})
        is_neighbour = is_neighbour && at[axis] + step[axis] >= 0 && at[axis] + step[axis] < sides[axis];
      const auto integral = [&](int d, int e) {
        double product = 1;
        for (const int axis : {0, 1, 2})
          product *= lines[axis].with_slopes(axis == d, axis == e)[at[axis]][1 + step[axis]];
        return product;
      };
      for (int j = 0; is_neighbour && j < block; ++j) {
        matrix.column.push_back(block * (node + step[0] + sides[0] * (step[1] + sides[1] * step[2])) + j);
        matrix.value.push_back(entry(integral, row % block, j));
      }
    }
    matrix.row_start.push_back(static_cast<PetscInt>(matrix.column.size()));
  }
  return matrix;
}

const auto laplacian = [](const auto& integral, int, int) { return integral(0, 0) + integral(1, 1) + integral(2, 2); };

}  // namespace

HostMatrix boundary_layer(int n) {
  const Line along = finite_volumes(widths(n, 1), Held::none);
  return on_box({along, along, finite_volumes(widths(n, 1e-3), Held::last)}, 7, 1, laplacian);
}

HostMatrix stretched_elements(int n) {
  const Line along = linear_elements(widths(n, 1), Held::none);
  return on_box({along, along, linear_elements(widths(n, 1e-3), Held::last)}, 27, 1, laplacian);
}

HostMatrix rotated_anisotropy(int n) {
  const Line held = linear_elements(widths(n - 1, 1), Held::first);
  const Tridiagonal zero(1);
  return on_box({held, held, Line{zero, zero, zero, {{0, 1, 0}}}}, 27, 1, [](const auto& integral, int, int) {
    constexpr double across = 1e-3;
    return (1 + across) / 2 * (integral(0, 0) + integral(1, 1)) + (1 - across) / 2 * (integral(0, 1) + integral(1, 0));
  });
}

HostMatrix clamped_cube(int n) {
  const Line across = linear_elements(widths(n, 1), Held::none);
  return on_box({linear_elements(widths(n, 1), Held::first), across, across}, 27, 3,
                [](const auto& integral, int i, int j) {
                  constexpr double ratio = 0.3;
                  constexpr double mu = 0.5 / (1 + ratio);
                  return mu * (2 * ratio / (1 - 2 * ratio) * integral(i, j) + integral(j, i) +
                               (i == j ? laplacian(integral, i, j) : 0));
                });
}

}  // namespace bench
