#pragma once

#include "exec/binding.hpp"
#include "kernels/amg/hierarchy.hpp"

namespace cudamanaged {

/// What a multigrid is built from, besides its matrix.
struct MultigridRecipe {
  MultigridSettings settings;
  PetscInt gather_rows;  ///< A level with no more rows goes to one rank.
  std::size_t depth = 0;
  MatNullSpace modes = nullptr;  ///< The finest level's near null space, if it has one. It lasts through build().
};

/// A level and all that are coarser. It keeps its own copy of what a cycle needs. Every call is collective.
class Multigrid {
 public:
  /// For a square matrix of ours, or one that suits_led_multigrid(). build() comes next.
  static std::unique_ptr<Multigrid> make(Mat mat, const MultigridRecipe& recipe);
  virtual ~Multigrid() = default;

  // These two return the findings of all ranks. After a fault in build(), the multigrid is of no use. The rows' masses
  // are on the device, and null for the finest level.
  virtual RowFindings build(Mat mat, const Real* masses, NearNullSpace space) = 0;
  virtual RowFindings take_values(Mat mat, const Real* masses) = 0;
  /// One V-cycle from a guess of zero. On several ranks its application is collective, and no graph can hold it.
  virtual OperatorPtr cycle(const Binding& binding, bool transposed) = 0;
  /// That cycle as an operation of its own.
  virtual void apply(bool transposed, Vec b, Vec x);
  virtual std::vector<LevelSize> sizes() const = 0;
  /// Whether cycle() is for the first rank alone, on the joined vectors.
  virtual bool is_led() const { return false; }
};

std::unique_ptr<Multigrid> make_gathered_multigrid(Mat mat, const MultigridRecipe& recipe);
std::unique_ptr<Multigrid> make_distributed_multigrid(const MultigridRecipe& recipe);

std::unique_ptr<Multigrid> make_led_multigrid(Mat mat, const MultigridRecipe& recipe);
/// Whether the matrix is to stay on the host, on ranks that all share one GPU. Collective.
bool suits_led_multigrid(Mat mat);

/// Sets one of the modes from a Vec, or to a constant.
void add_mode(NearNullSpace& space, std::size_t rows, int mode, Vec values);
/// From the given vectors, or else a constant in each component of the matrix's blocks. A led multigrid fetches the
/// values itself.
NearNullSpace near_null_space_of(Mat mat, MatNullSpace given, bool with_values);
RowFindings sum_over_ranks(MPI_Comm comm, RowFindings findings);

}  // namespace cudamanaged
