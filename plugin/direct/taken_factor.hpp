#pragma once

#include <petsc/private/matimpl.h>
#include <memory>
#include "direct/led_factors.hpp"
#include "direct/mumps_getters.hpp"

namespace cudamanaged {

/// Does the work of a complete factor that some package has made, for as long as it can.
///
/// The Mat stays the package's, with all of its functions. Only its table of operations is exchanged, and a copy of the
/// matrix lets the package catch up whenever it is needed. All calls are collective.
class TakenFactor {
 public:
  enum class Role {
    led,        ///< The leader of the factor's own ranks does the work.
    asked_for,  ///< The same at any size, since the user has named our solver.
    piece       ///< It is one rank's piece of a merged solve, which will do the work if it runs on the GPU.
  };
  /// The package's own phases, for either kind of factor.
  struct Package {
    void (*analyse)(Mat factor, Mat mat, IS rows, IS columns, const MatFactorInfo* info);
    void (*factor)(Mat factor, Mat mat, const MatFactorInfo* info);
  };

  /// Null for a factor that has never been taken.
  static TakenFactor* of(Mat factor);
  /// Stands in for the symbolic factorisation.
  static void take(Mat factor, Role role, const Package& package, Mat mat, IS rows, IS columns,
                   const MatFactorInfo& info);
  /// Gives the factor back for a new symbolic factorisation.
  static void release(Mat factor);

  TakenFactor(Mat factor, Role role, const Package& package);

  /// Stands in for the numeric factorisation. `owner` is the preconditioner that asks for it, if there is one.
  void factor(Mat mat, const MatFactorInfo& info, PC owner, bool will_be_merged);
  /// The package takes over for good.
  void leave(const std::string& reason);
  bool has_left() const { return has_left_; }
  /// Whether the package has no factors of the latest values.
  bool has_taken_over() const { return has_our_ops_; }
  /// Changes with each numeric factorisation.
  std::uint64_t version() const { return version_; }
  Role role() const { return role_; }
  bool is_on_gpu() const { return place_ == Place::gpu; }
  /// Null unless the factors are on the GPU, and may stay there.
  LedFactors* usable_factors();
  /// Null unless the factors are on the GPU. Not collective.
  const LedFactors* factors() const { return is_on_gpu() ? led_.get() : nullptr; }

  std::unique_ptr<MumpsGetters> mumps;  ///< Set if that is the package.

 private:
  struct Ops;
  /// Where the factors of the latest values are.
  enum class Place { nowhere, gpu, package, rescue };

  void exchange_ops(bool to_ours);
  bool pays(bool counts);
  void copy(Mat mat);
  void catch_up();
  /// Returns whether the work on the GPU has been done. If not, the host has the factors.
  bool attempt(const std::function<void()>& work);
  void rescue();
  void note(const std::string& what) const;

  Mat factor_;
  Role role_;
  Package package_;
  Place place_ = Place::nowhere;
  bool has_our_ops_ = false, has_left_ = false, has_values_ = false, package_has_analysed_ = false;
  _MatOps package_ops_{};
  PetscBool package_is_allocated_ = PETSC_FALSE, package_is_assembled_ = PETSC_FALSE;

  OwnedMat matrix_;  ///< The program's, or a copy of it if the package has not seen its values.
  OwnedMat copy_;
  OwnedIS rows_, columns_;
  MatFactorInfo analysis_info_{}, info_{};
  Hash identity_ = 0, pattern_ = 0;
  std::uint64_t version_ = 0;
  double entries_ = 0;
  std::weak_ptr<PC> owner_;
  std::unique_ptr<LedFactors> led_;
  OwnedMat rescue_;  ///< MUMPS's factors, if our own solver has failed and PETSc's would not pivot.
};

/// Below so many entries the host always factors, unless an option says otherwise.
inline constexpr double least_entries_to_take = 1e5;
/// The entries of all ranks.
double count_entries(Mat mat);

}  // namespace cudamanaged
