// A parallel level that is small enough to go to the first rank, with all that are coarser.
#include <numeric>

#include "mat/ops/type.hpp"
#include "mat/storage/identity.hpp"
#include "pc/amg/multigrid.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {
namespace {

using Direction = Exchange::Direction;

class Gathered final : public Multigrid {
 public:
  Gathered(Mat mat, const MultigridRecipe& recipe)
      : recipe_(recipe),
        own_rows_(mat->rmap->n),
        size_(rank_in(comm_of(mat)) == 0 ? mat->rmap->N : 0),
        sf_(sf_to_first_rank(mat)),
        exchange_(sf_),
        b_(context().device, MemoryKind::device, size_),
        x_(context().device, MemoryKind::device, size_) {
    call(ISCreateStride(PETSC_COMM_SELF, size_, 0, 1, rows_.out()));
  }
  ~Gathered() override {
    if (whole_) static_cast<void>(MatDestroySubMatrices(1, &whole_));
  }
  Gathered(const Gathered&) = delete;
  Gathered& operator=(const Gathered&) = delete;

  RowFindings build(Mat mat, const Real* masses, NearNullSpace space) override {
    gather(mat, MAT_INITIAL_MATRIX);
    const Array<Real> all_masses = gather(masses);
    if (space.is_given) {
      Array<Scalar> all(context().device, MemoryKind::device, static_cast<std::size_t>(size_) * space.modes);
      Operation operation("PCSetUp", {}, Side::device);
      Exchange(sf_, space.modes).run(operation, Direction::to_copies, space.values.data(), all.data(), Merge::insert);
      operation.finish(0);
      space.values = std::move(all);
    }
    if (size_ > 0) inner_ = make(*whole_, recipe_);
    const RowFindings findings = sum_over_ranks(
        comm_of(mat), inner_ ? inner_->build(*whole_, all_masses.data(), std::move(space)) : RowFindings{});
    if (!findings.has_fault()) share_sizes(comm_of(mat));
    return findings;
  }

  RowFindings take_values(Mat mat, const Real* masses) override {
    gather(mat, MAT_REUSE_MATRIX);
    const Array<Real> all_masses = gather(masses);
    return sum_over_ranks(comm_of(mat), inner_ ? inner_->take_values(*whole_, all_masses.data()) : RowFindings{});
  }

  OperatorPtr cycle(const Binding& binding, bool transposed) override {
    const OperatorPtr inner = inner_ ? inner_->cycle(binding, transposed) : nullptr;
    return operator_of(engine(), own_rows_, inner ? inner->flops : 0,
                       [this, inner, &operation = binding.operation](const Columns& one) {
                         exchange_.run(operation, Direction::to_copies, one.x, b_.data(), Merge::insert);
                         if (inner) inner->apply(nullptr, b_.data(), x_.data());
                         exchange_.run(operation, Direction::to_owners, x_.data(), one.y, Merge::insert);
                       });
  }

  std::vector<LevelSize> sizes() const override { return sizes_; }

 private:
  OwnedSF sf_to_first_rank(Mat mat) const {
    std::vector<PetscInt> wanted(size_);
    std::iota(wanted.begin(), wanted.end(), 0);
    return make_sf(mat->rmap, size_, wanted.data());
  }

  void gather(Mat mat, MatReuse reuse) {
    IS rows = rows_;
    call(MatCreateSubMatrices(mat, 1, &rows, &rows, reuse, &whole_));
    if (!is_ours(*whole_)) take_over(*whole_);
  }

  Array<Real> gather(const Real* masses) {
    if (recipe_.depth == 0) return {};
    Array<Real> all(context().device, MemoryKind::device, size_);
    Operation operation("PCSetUp", {}, Side::device);
    exchange_.run(operation, Direction::to_copies, masses, all.data(), Merge::insert);
    operation.finish(0);
    return all;
  }

  void share_sizes(MPI_Comm comm) {
    if (inner_) sizes_ = inner_->sizes();
    auto count = static_cast<int>(sizes_.size());
    call_mpi(MPI_Bcast(&count, 1, MPI_INT, 0, comm));
    sizes_.resize(count);
    call_mpi(MPI_Bcast(sizes_.data(), count * static_cast<int>(sizeof(LevelSize)), MPI_BYTE, 0, comm));
  }

  MultigridRecipe recipe_;
  std::size_t own_rows_;
  PetscInt size_;  ///< Zero on all ranks but the first.
  OwnedSF sf_;
  Exchange exchange_;
  Array<Scalar> b_, x_;
  OwnedIS rows_;
  Mat* whole_ = nullptr;
  std::unique_ptr<Multigrid> inner_;
  std::vector<LevelSize> sizes_;
};

}  // namespace

std::unique_ptr<Multigrid> make_gathered_multigrid(Mat mat, const MultigridRecipe& recipe) {
  return std::make_unique<Gathered>(mat, recipe);
}

}  // namespace cudamanaged
