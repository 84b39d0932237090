// Dense to CSR, for any shape, in one reading of the array. Each row is cut into words of 32 columns.
//
// An array that is stored by rows is read in CSR's own order, so one kernel does it all. One that is stored by columns
// has its words marked and their values set aside, then counted, and then put in order. Entries are read again only
// where more are kept than shared memory holds, which is about a quarter of them.
#pragma once

#include <limits>

#include "kernels/core/launch.hpp"

namespace cudamanaged {

struct Compress {
  static constexpr std::uint32_t word_columns = 32;
  static constexpr Index most_entries = std::numeric_limits<std::int32_t>::max();

  std::uint32_t rows, columns;
  const Scalar* dense;
  std::size_t row_stride, column_stride;  ///< One of the two strides is 1.
  Real tolerance;

  /// What is known of a word of an array that is stored by columns.
  struct alignas(8) Word {
    std::uint32_t marks;
    std::int32_t aside;  ///< Where its values are among those set aside, or -1.
  };
  Word* marked;         ///< Has words() + 1 entries.
  Index* marks_before;  ///< Has words() + 1 counts, which stop at `most_entries`.
  Scalar* aside;        ///< Has room for the capacity.
  std::byte* workspace;

  Index capacity;
  Index* row_start;
  Index* column;
  Scalar* values;

  /// At least one, so that an empty row has a start too.
  CUDAMANAGED_INLINE std::uint32_t words_per_row() const { return columns > 0 ? (columns - 1) / word_columns + 1 : 1; }
  CUDAMANAGED_INLINE std::size_t words() const { return std::size_t{rows} * words_per_row(); }
  /// CUB can be asked only where there is a GPU; it needs a fraction of this, and checks.
  std::size_t workspace_bytes() const { return words() / 16 + (std::size_t{1} << 16); }

  CUDAMANAGED_INLINE Scalar at(std::uint32_t row, std::uint32_t j) const {
    return dense[row * row_stride + j * column_stride];
  }
  CUDAMANAGED_INLINE bool keeps(Scalar value) const { return !(magnitude(value) <= tolerance); }

  std::vector<Operand> operands() const;
};

void run_serial(const Compress& kernel);
int compress_by_rows(const Compress& job, const Gpu& gpu);
int compress_by_columns(const Compress& job, const Gpu& gpu);

inline int run_on_gpu(const Compress& job, const Gpu& gpu) {
  return job.column_stride == 1 ? compress_by_rows(job, gpu) : compress_by_columns(job, gpu);
}

}  // namespace cudamanaged
