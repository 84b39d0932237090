// One Arnoldi iteration of GMRES in three steps. The basis is never normalised: a table keeps each vector's scale.
#pragma once

#include "kernels/krylov/krylov.hpp"

namespace cudamanaged::gmres {

/// The most basis vectors that one pass takes.
inline constexpr int batch = 32;

struct Scalars : KrylovCoefficients {
  Real scale = 1;  ///< The scale of the newest basis vector.
  Tuple<Scalar, batch> weights = {};
};

/// The least-squares problem, on the side of the state. Its columns follow each other, so a cycle uses a prefix.
struct Table {
  enum Field { cosine, sine, right_side, scale, hessenberg };

  Scalar* entries = nullptr;

  CUDAMANAGED_INLINE static std::size_t size_for(std::size_t columns) {
    return columns * (columns + 1) / 2 + hessenberg * columns;
  }
  /// Indexed by a Field; the entry in row j of the rotated Hessenberg matrix is at hessenberg + j.
  CUDAMANAGED_INLINE Scalar* column(int k) const { return entries + size_for(k); }

  /// Finds the weights of the first `count` basis vectors in the correction. Returns false if the triangle is singular.
  CUDAMANAGED_INLINE bool solve(int count, bool vectors_are_scaled, Scalar* weights) const {
    for (int k = 0; k < count; ++k) weights[k] = column(k)[right_side];
    for (int k = count - 1; k >= 0; --k) {
      const Scalar* const h = column(k) + hessenberg;
      if (is_zero(h[k])) return false;
      weights[k] /= h[k];
      for (int j = 0; j < k; ++j) weights[j] -= h[j] * weights[k];
      if (!vectors_are_scaled) weights[k] *= column(k)[scale];
    }
    return true;
  }
};

struct GmresState : KrylovState<Scalars> {
  Table table = {};
  int columns = 0;  ///< Finished in this cycle.
  int restart = 0;
  Scalar residual = 0;  ///< The last entry of the rotated right-hand side.
  Real happy_tolerance = 0;
  bool happy = false;
};

/// out = scale u, for a preconditioner that need not be linear. Moves 2 words a row.
struct Normalise : StepOf<GmresState, 0> {
  using Loaded = Scalar;

  std::size_t size;
  const Scalar* u;
  Scalar* out;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const { return c.scale * u[i]; }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { out[i] = value; }
  std::vector<Operand> operands() const { return {reading(u, size), writing(out, size)}; }
};

/// y = scale left A x. Moves the matrix and 3 words a row.
struct Expand : StepOf<GmresState, 0> {
  using Loaded = Scalar;

  std::size_t size;
  Scalar* y;
  const Scalar* left;
  bool x_is_scaled = false;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const { return load_or(left, c.row(i), 1); }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, Loaded factor, const Coefficients& c, Sums&) const {
    y[i] = (x_is_scaled ? Real(1) : c.scale) * factor * product;
  }
  std::vector<Operand> operands() const { return {writing(y, size), reading(left, size)}; }
};

/// Basis vectors first to first + vectors - 1, and the new vector w.
struct Basis {
  std::size_t size;
  Scalar* w;
  int first;
  int vectors;
  Tuple<const Scalar*, batch> u;

  std::vector<Operand> operands_with(Operand new_vector) const {
    std::vector<Operand> all{new_vector};
    for (int j = 0; j < vectors; ++j) all.push_back(reading(u.at[j], size));
    return all;
  }
};

/// Concludes Project: enters the products in the Hessenberg matrix, and sets the weights that Subtract uses.
struct EnterProjections {
  int first;
  int vectors;

  CUDAMANAGED_INLINE void enter(GmresState& s, int j, Scalar sum) const {
    if (!is_finite(sum)) return s.stop(Halt::bad_dot);
    const int k = s.columns;
    const Real scale = first + j < k ? real_part(s.table.column(first + j)[Table::scale]) : s.coefficients.scale;
    s.table.column(k)[Table::hessenberg + first + j] = scale * sum;
    s.coefficients.weights.at[j] = -scale * (scale * sum);
  }
  CUDAMANAGED_INLINE void operator()(GmresState& s, const Scalar* sums) const {
    for (int j = 0; j < vectors; ++j) enter(s, j, sums[j]);
  }
};

/// The products of w with the vectors. Moves vectors + 1 words a row. It has a kernel of its own.
struct Project : StepOf<GmresState, batch>, Basis {
  using Loaded = Scalar;

  CUDAMANAGED_INLINE int count() const { return vectors; }
  Loaded load(std::size_t i, const Scalars&) const { return w[i]; }
  void store(std::size_t i, Loaded entry, const Scalars&, Sums& sums) const {
    for (int j = 0; j < vectors; ++j) sums.at[j] += entry * conjugate(u.at[j][i]);
  }
  CUDAMANAGED_INLINE EnterProjections conclusion() const { return {first, vectors}; }
  std::vector<Operand> operands() const { return operands_with(reading(w, size)); }
};

int run_on_gpu(const Pass<Project>& kernel, const Gpu& gpu);

/// Concludes Subtract: after the last batch, finishes the column with Givens rotations and records the norm.
struct RotateColumn {
  int first;
  int vectors;

  /// Applies the earlier rotations to column k, and returns its diagonal entry.
  CUDAMANAGED_INLINE static Scalar rotate(Table rows, int k) {
    constexpr int together = 8;
    Scalar* const h = rows.column(k) + Table::hessenberg;
    Scalar upper = h[0];
    for (int from = 0; from < k; from += together) {
      Scalar cosines[together], sines[together], lowers[together];
      CUDAMANAGED_UNROLL
      for (int j = 0; j < together; ++j) {
        const int row = from + j < k ? from + j : from;
        cosines[j] = rows.column(row)[Table::cosine];
        sines[j] = rows.column(row)[Table::sine];
        lowers[j] = h[row + 1];
      }
      CUDAMANAGED_UNROLL
      for (int j = 0; j < together; ++j) {
        if (from + j >= k) break;
        h[from + j] = conjugate(cosines[j]) * upper + sines[j] * lowers[j];
        upper = cosines[j] * lowers[j] - sines[j] * upper;
      }
    }
    return upper;
  }

  CUDAMANAGED_INLINE void operator()(GmresState& s, const Scalar* sums) const {
    const int k = s.columns;
    if (first + vectors <= k) return;
    const Real norm = std::sqrt(real_part(sums[0]));
    if (!is_finite(norm)) return s.stop(Halt::bad_norm);
    Scalar* const column = s.table.column(k);
    const Scalar diagonal = column[Table::hessenberg + k] = rotate(s.table, k);
    column[Table::scale] = s.coefficients.scale;
    column[Table::right_side] = s.residual;
    s.coefficients.scale = norm > 0 ? 1 / norm : 1;
    s.happy = norm < s.happy_tolerance && norm < norm / magnitude(s.residual);
    ++s.columns;
    ++s.progress.iterations;

    const Real length = std::sqrt(magnitude_squared(diagonal) + norm * norm);
    if (!s.happy && length == 0) {
      s.record_norm(magnitude(s.residual));
      return s.stop(Halt::null_rotation);
    }
    if (!s.happy) {
      column[Table::cosine] = diagonal / length;
      column[Table::sine] = norm / length;
      column[Table::hessenberg + k] = length;
      column[Table::right_side] = conjugate(diagonal / length) * s.residual;
    }
    s.residual = s.happy ? Scalar(0) : -(norm / length) * s.residual;
    s.record_norm(magnitude(s.residual));
    if (s.happy || s.columns == s.restart) s.stop(Halt::test);
  }
};

/// Takes the vectors' parts out of w. Also sums the square of w, and sets scaled = right w.
/// Moves vectors + 2 words a row; 2 more with a diagonal preconditioner on the right.
struct Subtract : StepOf<GmresState, 1>, Basis {
  using Loaded = Tuple<Scalar, 2>;

  const Scalar* right;
  Scalar* scaled;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    constexpr int together = 8;
    Loaded loaded{{w[i], load_or(right, c.row(i), 1)}};
    for (int from = 0; from < vectors; from += together) {
      Scalar terms[together];
      CUDAMANAGED_UNROLL
      for (int j = 0; j < together; ++j) terms[j] = from + j < vectors ? u.at[from + j][i] : Scalar(0);
      CUDAMANAGED_UNROLL
      for (int j = 0; j < together; ++j) {
        if (from + j < vectors) loaded.at[0] += c.weights.at[from + j] * terms[j];
      }
    }
    return loaded;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded, const Coefficients&, Sums& sums) const {
    w[i] = loaded.at[0];
    if (scaled) scaled[i] = loaded.at[1] * loaded.at[0];
    sums.at[0] += magnitude_squared(loaded.at[0]);
  }

  CUDAMANAGED_INLINE RotateColumn conclusion() const { return {first, vectors}; }
  std::vector<Operand> operands() const {
    return joined(operands_with(writing(w, size)), {reading(right, size), writing(scaled, size)});
  }
};

}  // namespace cudamanaged::gmres
