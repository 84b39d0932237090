// Kernels that fold the entries of each row, with a team of threads to a row.
//
// A body has a size and a mean_length(). start(row) gives a Row with a `length`; term(row, k) gives the Value of each
// entry, which combine() folds, starting from a default Value; and finish(row, value) ends the row.
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/sparse/matrix_product.hpp"

namespace cudamanaged {

template <class Body>
struct ForRows {
  Body body;
  std::vector<Operand> operands() const { return body.operands(); }
};

template <class Body>
void run_serial(const ForRows<Body>& kernel) {
  const Body& body = kernel.body;
  for (std::size_t i = 0; i < body.size; ++i) {
    const typename Body::Row row = body.start(static_cast<std::int32_t>(i));
    typename Body::Value value{};
    for (std::int32_t k = 0; k < row.length; ++k) value = Body::combine(value, body.term(row, k));
    body.finish(row, value);
  }
}

template <class Body>
int run_on_gpu(const ForRows<Body>& kernel, const Gpu& gpu);

template <class Body>
void launch_for_rows(Queue& queue, const Body& body) {
  if (body.size > 0) launch(queue, ForRows<Body>{body});
}

/// Numbers the entries of each row that a body selects(row, k), in order. It is told of each by put(row, k, number),
/// and of how many there are by finish(row, count).
template <class Body>
struct SelectInRows {
  Body body;
  std::vector<Operand> operands() const { return body.operands(); }
};

template <class Body>
void run_serial(const SelectInRows<Body>& kernel) {
  const Body& body = kernel.body;
  for (std::size_t i = 0; i < body.size; ++i) {
    const typename Body::Row row = body.start(static_cast<std::int32_t>(i));
    std::int32_t count = 0;
    for (std::int32_t k = 0; k < row.length; ++k) {
      if (body.selects(row, k)) body.put(row, k, count++);
    }
    body.finish(row, count);
  }
}

template <class Body>
int run_on_gpu(const SelectInRows<Body>& kernel, const Gpu& gpu);

/// A rank's rows of a square matrix. The entries are numbered through its own columns, and then through other ranks'.
struct SplitRows {
  SparseValues own;
  SparseValues others = {};  ///< No entries on one rank.

  std::size_t entries() const { return static_cast<std::size_t>(own.pattern.entries) + others.pattern.entries; }
};

/// The base of a body over the rows of a SplitRows.
struct OverRows {
  struct Row {
    std::int32_t index, length;
    std::int32_t own_begin, own_length, others_begin;
  };
  struct Entry {
    std::size_t number;
    std::int32_t column;  ///< -1 for another rank's.
    Scalar value;
  };

  explicit OverRows(const SplitRows& rows) : size(rows.own.pattern.rows), matrix(rows) {}

  std::size_t mean_length() const { return matrix.entries() / size; }
  CUDAMANAGED_INLINE Row start(std::int32_t i) const {
    const std::int32_t* const own = matrix.own.pattern.row_start + i;
    if (matrix.others.pattern.entries == 0) return {i, own[1] - own[0], own[0], own[1] - own[0], 0};
    const std::int32_t* const others = matrix.others.pattern.row_start + i;
    return {i, own[1] - own[0] + others[1] - others[0], own[0], own[1] - own[0], others[0]};
  }
  CUDAMANAGED_INLINE Entry entry(const Row& row, std::int32_t k) const {
    if (k < row.own_length) {
      const std::int32_t at = row.own_begin + k;
      return {static_cast<std::size_t>(at), matrix.own.pattern.column[at], matrix.own.values[at]};
    }
    const std::int32_t at = row.others_begin + (k - row.own_length);
    return {static_cast<std::size_t>(matrix.own.pattern.entries) + at, -1, matrix.others.values[at]};
  }
  std::vector<Operand> operands_with(std::vector<Operand> all) const {
    for (const SparseValues& part : {matrix.own, matrix.others})
      all = joined(joined(std::move(all), part.pattern.operands()), {reading(part.values, part.pattern.entries)});
    return all;
  }

  std::size_t size;
  SplitRows matrix;
};

/// The base of a body that only writes something for each entry.
struct OverEachEntry : OverRows {
  using OverRows::OverRows;
  struct Value {};

  CUDAMANAGED_INLINE static Value combine(Value, Value) { return {}; }
  CUDAMANAGED_INLINE static void finish(const Row&, Value) {}
};

}  // namespace cudamanaged
