#pragma once

#include <petsc/private/kspimpl.h>

#include <map>
#include <memory>
#include <vector>

#include "mat/dense/array.hpp"
#include "supply/described.hpp"

namespace cudamanaged {

/// What a KSP keeps on the device from one solve to the next.
struct Graphs {
  struct Graph {
    BuiltIn built_in;
    int variant = 0;
    double flops = 0;
    std::unique_ptr<Recording> recording;
  };

  Array<std::uint32_t> state;
  Array<std::uint32_t> carried;                   ///< Pinned, for the states of several systems.
  std::map<std::pair<int, int>, Graph> by_phase;  ///< And by the number of systems.
  Index latest_iterations = 0;
};

/// A KSP's work vectors, graphs and operators, for KSPSolve() or for KSPMatSolve().
struct Workspace {
  std::vector<OwnedVec> vectors;
  std::vector<OwnedVec> columns;  ///< For several systems, each of these stands on one column of its vector.
  std::size_t rows = 0;
  int width = 0;
  Graphs graphs;
  std::unique_ptr<Described> described = std::make_unique<Described>();
};

/// The linear systems of one solve: the KSP's own, or some columns of KSPMatSolve().
///
/// Inside for_each() the KSP has one system's Vecs, counts and reason, so that any of PETSc's functions can work on it.
/// Outside, its solution and the work vectors hold all the systems, column after column.
class Systems {
 public:
  /// The first work vectors are the parent type's, if it has made them.
  Systems(KSP solver, Workspace& workspace, bool has_parents_vectors);
  /// The matrices are ours, on one rank. The workspace's width is at least `count`.
  Systems(KSP solver, Workspace& workspace, Mat b, Mat x, std::size_t first_column, int count);
  /// Gives the KSP its own Vecs back.
  ~Systems();
  Systems(const Systems&) = delete;
  Systems& operator=(const Systems&) = delete;

  bool are_columns() const { return !columns_.empty(); }
  int count() const { return are_columns() ? static_cast<int>(columns_.size()) : 1; }
  /// From one column of a work vector to the next.
  static std::size_t stride_for(std::size_t rows) { return (rows + 31) / 32 * 32; }
  /// Where a system's solution starts in that of all.
  std::size_t solution_offset(int system) const {
    return are_columns() ? (first_column_ + system) * x_->shape().stride : 0;
  }
  /// Made at the first request.
  Vec work(std::size_t number);
  Described& described() const { return *workspace_.described; }
  Graphs& graphs() const { return workspace_.graphs; }

  bool is_iterating(int system) const {
    return (are_columns() ? columns_[system].reason : ksp->reason) == KSP_CONVERGED_ITERATING;
  }
  /// Negative if there is none.
  int first_iterating() const;

  template <class Visit>
  void for_each(const Visit& visit) {
    for (int k = 0; k < count(); ++k) with(k, [&] { visit(k); });
  }
  template <class Visit>
  void for_each_iterating(const Visit& visit) {
    for (int k = 0; k < count(); ++k) {
      if (is_iterating(k)) with(k, [&] { visit(k); });
    }
  }
  template <class Work>
  void with(int system, const Work& work) {
    select(system);
    work();
    select(all);
  }

  KSP const ksp;  // NOLINT(misc-misplaced-const): the handle is what never changes

 private:
  static constexpr int all = -1;

  /// What PETSc keeps in the KSP of the solve in progress.
  struct Column {
    PetscBool guess_zero;
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PetscInt its = 0;
    PetscReal rnorm = 0, rnorm0 = 0, ttol = 0;
  };

  void select(int system);
  void swap_with_ksp(Column& column) const;

  Workspace& workspace_;
  std::size_t parents_vectors_ = 0;
  std::vector<Column> columns_;
  const DenseArray* b_ = nullptr;
  const DenseArray* x_ = nullptr;
  std::size_t first_column_ = 0;
  OwnedVec b_column_, x_column_;
  Vec own_b_, own_x_;
  int selected_ = all;
};

}  // namespace cudamanaged
