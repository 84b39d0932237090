// ForEach bodies that change or summarise a matrix's values, and leave its pattern alone.
#pragma once

#include "kernels/sparse/scalar_rows.hpp"
#include "kernels/vector/elementwise.hpp"

namespace cudamanaged {

/// values[position[k]] += alpha * x[k]. Positions are distinct.
struct AddAt {
  std::size_t size;
  Scalar* values;
  std::size_t entries;
  const std::int32_t* position;
  Scalar alpha;
  const Scalar* x;

  CUDAMANAGED_INLINE Scalar load(std::size_t k) const { return values[position[k]] + alpha * x[k]; }
  CUDAMANAGED_INLINE void store(std::size_t k, Scalar sum) const { values[position[k]] = sum; }
  std::vector<Operand> operands() const {
    return {writing(values, entries), reading(position, size), reading(x, size)};
  }
};

/// Sets, or adds to, each diagonal entry x[row] or, with no x, the constant.
struct SetDiagonal {
  std::size_t size;
  Scalar* values;
  std::size_t entries;
  const std::int32_t* diagonal;
  bool add;
  const Scalar* x;
  Scalar constant;

  CUDAMANAGED_INLINE Scalar load(std::size_t row) const {
    const Scalar value = x ? x[row] : constant;
    return add ? values[diagonal[row]] + value : value;
  }
  CUDAMANAGED_INLINE void store(std::size_t row, Scalar value) const { values[diagonal[row]] = value; }
  std::vector<Operand> operands() const {
    return {writing(values, entries), reading(diagonal, size), reading(x, size)};
  }
};

/// A team of threads takes each row, so `size` is rows * team.
struct ScaleRows : NoLoad {
  std::size_t size;
  int team;
  ValueRows pattern;
  Scalar* values;
  const Scalar* factors;

  CUDAMANAGED_INLINE void store(std::size_t thread, int) const {
    const std::size_t row = thread / team;
    const std::size_t end = pattern.end(row);
    const std::size_t step = pattern.block;
    for (std::size_t k = pattern.begin(row) + thread % team * step; k < end; k += team * step) {
      values[k] *= factors[row];
    }
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {writing(values, pattern.values()), reading(factors, pattern.rows())});
  }
};

struct ScaleColumns {
  std::size_t size;
  ValueRows pattern;
  Scalar* values;
  const Scalar* factors;

  CUDAMANAGED_INLINE Scalar load(std::size_t k) const { return values[k] * factors[pattern.column_of(k)]; }
  CUDAMANAGED_INLINE void store(std::size_t k, Scalar value) const { values[k] = value; }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {writing(values, size), reading(factors, pattern.columns())});
  }
};

/// Zeroes some distinct rows. With each array that is given, also sets the diagonal entry, b = on_diagonal * x,
/// and a mark of 1.
struct ZeroRows : NoLoad {
  std::size_t size;
  const std::int32_t* rows;
  ValueRows pattern;
  Scalar* values;
  const std::int32_t* diagonal = nullptr;
  Scalar on_diagonal = 0;
  const Scalar* x = nullptr;
  Scalar* b = nullptr;
  Scalar* marks = nullptr;

  CUDAMANAGED_INLINE void store(std::size_t listed, int) const {
    const std::int32_t row = rows[listed];
    for (std::uint32_t k = pattern.begin(row), end = pattern.end(row); k < end; k += pattern.block) values[k] = 0;
    if (diagonal) values[diagonal[row]] = on_diagonal;
    if (b) b[row] = on_diagonal * x[row];
    if (marks) marks[row] = 1;
  }
  std::vector<Operand> operands() const {
    const std::size_t n = pattern.rows();
    return joined(pattern.operands(), {reading(rows, size), writing(values, pattern.values()), reading(diagonal, n),
                                       reading(x, n), writing(b, n), writing(marks, n)});
  }
};

/// In rows that are not marked, zeroes the entries of marked columns, and moves their part of A x over to b.
struct ZeroColumns : NoLoad {
  std::size_t size;
  ValueRows pattern;
  Scalar* values;
  const Scalar* row_marks;
  const Scalar* column_marks;
  const Scalar* x;
  Scalar* b;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    if (!is_zero(row_marks[row])) return;
    for (std::uint32_t k = pattern.begin(row), end = pattern.end(row); k < end; k += pattern.block) {
      const std::int32_t column = pattern.column_of(k);
      if (is_zero(column_marks[column])) continue;
      if (b) b[row] -= values[k] * x[column];
      values[k] = 0;
    }
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {writing(values, pattern.values()), reading(row_marks, size), writing(b, size),
                                       reading(column_marks, pattern.columns()), reading(x, pattern.columns())});
  }
};

enum class Fold { sum_of_magnitudes, largest_magnitude, largest, smallest };

/// One number for each row of up to two matrices that lie side by side. A row that is not full counts as holding a
/// zero.
struct FoldRows {
  struct Part {
    ValueRows pattern;
    const Scalar* values;
  };

  std::size_t size;
  Fold fold;
  Scalar* out;
  std::int64_t full_length;
  int part_count;
  Part parts[2];

  CUDAMANAGED_INLINE Scalar load(std::size_t row) const {
    const bool by_value = fold == Fold::largest || fold == Fold::smallest;
    std::int64_t length = 0;
    Scalar result(0);
    for (int p = 0; p < part_count; ++p) {
      const ValueRows& pattern = parts[p].pattern;
      for (std::uint32_t k = pattern.begin(row), end = pattern.end(row); k < end; k += pattern.block, ++length) {
        const Scalar value = by_value ? parts[p].values[k] : Scalar(magnitude(parts[p].values[k]));
        if (fold == Fold::sum_of_magnitudes) {
          result += value;
        } else if ((by_value && length == 0) || beats(value, result)) {
          result = value;
        }
      }
    }
    return by_value && length < full_length && !beats(result, Scalar(0)) ? Scalar(0) : result;
  }
  CUDAMANAGED_INLINE bool beats(Scalar a, Scalar b) const {
    return fold == Fold::smallest ? real_part(a) < real_part(b) : real_part(a) > real_part(b);
  }
  CUDAMANAGED_INLINE void store(std::size_t row, Scalar result) const { out[row] = result; }
  std::vector<Operand> operands() const {
    std::vector<Operand> all{writing(out, size)};
    for (int p = 0; p < part_count; ++p) {
      all = joined(joined(all, parts[p].pattern.operands()), {reading(parts[p].values, parts[p].pattern.values())});
    }
    return all;
  }
};

}  // namespace cudamanaged
