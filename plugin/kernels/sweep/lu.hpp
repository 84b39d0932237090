// LU factors without pivoting, kept in the pattern of one matrix: L below the diagonal with ones implied, then U.
#pragma once

#include "kernels/core/reduce.hpp"
#include "kernels/sparse/device_csr.hpp"

namespace cudamanaged {

struct LuArrays {
  DeviceRows pattern;
  const std::int32_t* diagonal;
  Scalar* values;

  std::vector<Operand> operands(bool written) const {
    return joined(pattern.operands(),
                  {reading(diagonal, pattern.rows), {values, pattern.entries * sizeof(Scalar), written}});
  }
};

/// A pivot no larger than `tolerance` gets `shift` added. A negative tolerance leaves all alone.
struct PivotBoost {
  Real tolerance = -1;
  Real shift = 0;

  CUDAMANAGED_INLINE Scalar operator()(Scalar pivot) const {
    return magnitude(pivot) <= tolerance ? pivot + shift : pivot;
  }
};

enum class Triangle { lower, upper };

/// The dense LU kernels run as one block, so they suit a full pattern of up to `max_rows`: multigrid's coarsest level.
struct FactorLu {
  static constexpr std::int32_t max_rows = 256;

  LuArrays lu;
  PivotBoost boost;
  std::vector<Operand> operands() const { return lu.operands(true); }
};

struct SolveTriangle {
  LuArrays lu;
  Triangle triangle;
  bool transposed;
  const Scalar* b;
  Scalar* x;
  std::vector<Operand> operands() const {
    return joined(lu.operands(false), {reading(b, lu.pattern.rows), writing(x, lu.pattern.rows)});
  }
};

// The twins take any pattern, and so serve cuSPARSE's routines too.
void run_serial(const FactorLu& kernel);
void run_serial(const SolveTriangle& kernel);
int run_on_gpu(const FactorLu& kernel, const Gpu& gpu);
int run_on_gpu(const SolveTriangle& kernel, const Gpu& gpu);

/// Counts the pivots that are no larger than the tolerance or, if `relative`, than that share of the rest of their row.
struct SuspectPivots : reduction::Summing<Real, 1> {
  std::size_t size;
  LuArrays lu;
  Real tolerance;
  bool relative;
  bool must_be_positive;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const {
    Real scale = relative ? 0 : 1;
    for (std::int32_t k = lu.pattern.row_start[row]; relative && k < lu.pattern.row_start[row + 1]; ++k) {
      if (k != lu.diagonal[row]) scale += magnitude(lu.values[k]);
    }
    const Scalar pivot = lu.values[lu.diagonal[row]];
    return (must_be_positive ? real_part(pivot) : magnitude(pivot)) <= tolerance * scale ? 1 : 0;
  }
  std::vector<Operand> operands() const { return lu.operands(false); }
};

/// A factorisation on the device: by our own kernels if the pattern is small and full, else by cuSPARSE.
class DeviceLu {
 public:
  /// The pattern is square, with sorted columns and every diagonal entry.
  DeviceLu(const DevicePtr& device, const Csr& csr);

  /// The caller puts the matrix in these arrays' values, which factor() overwrites.
  const LuArrays& arrays() const { return lu_; }
  void factor(const PivotBoost& boost);
  /// The arrays must be distinct, and aligned as cuSPARSE wants.
  void solve(Triangle triangle, bool transposed, const Scalar* b, Scalar* x);
  static bool accepts(const Scalar* array);

 private:
  struct Library;
  Library& library();

  DevicePtr device_;
  DeviceCsr csr_;
  Array<std::int32_t> diagonal_;
  Array<Scalar> values_;
  LuArrays lu_;
  bool small_and_full_;
  std::shared_ptr<Library> library_;
};

}  // namespace cudamanaged
