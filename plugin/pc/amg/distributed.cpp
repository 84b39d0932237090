// A level that stays spread over the ranks. Each rank aggregates its own rows, and the interpolation is smoothed across
// them. The matrices are parallel ones of ours, so PETSc keeps their patterns on the host too.
#include "kernels/amg/smoother.hpp"
#include "kernels/vector/formulas.hpp"
#include "kernels/vector/reductions.hpp"
#include "mat/storage/halo_product.hpp"
#include "mat/storage/parts.hpp"
#include "pc/amg/multigrid.hpp"
#include "petsccudamanaged.h"
#include "solver/amg/v_cycle.hpp"
#include "solver/cycle.hpp"
#include "solver/polynomial.hpp"

namespace cudamanaged {
namespace {

constexpr const char* name = "PCSetUp";

SplitRows rows_of(Operation& operation, const Parts& parts) {
  SplitRows rows{{parts[0].rows(Side::device), parts[0].read(operation)}};
  if (parts[1].entries() > 0) rows.others = {parts[1].rows(Side::device), parts[1].read(operation)};
  return rows;
}

/// A matrix with the rows of `like`, for values at these coordinates. PETSc skips those with a negative index.
OwnedMat make_mat(Mat like, PetscLayout columns, std::vector<PetscInt> row, std::vector<PetscInt> column) {
  OwnedMat mat;
  call(MatCreate(comm_of(like), mat.out()));
  call(MatSetSizes(mat, like->rmap->n, columns->n, like->rmap->N, columns->N));
  call(MatSetType(mat, MATMPIAIJCUDAMANAGED));
  call(MatSetPreallocationCOO(mat, static_cast<PetscCount>(row.size()), row.data(), column.data()));
  return mat;
}

class Distributed final : public Multigrid {
 public:
  explicit Distributed(const MultigridRecipe& recipe) : recipe_(recipe) {}

  RowFindings build(Mat mat, const Real* masses, NearNullSpace space) override {
    size_ = mat->rmap->n;
    for (Array<Scalar>* array : {&scales_, &residual_, &x_, &spare_, &diagonal_}) *array = on_device(size_);
    if (is_finest()) {
      call(MatDuplicate(mat, MAT_DO_NOT_COPY_VALUES, a_.out()));
      call(MatCreateVecs(mat, nullptr, signs_.out()));
      signed_b_ = on_device(size_);
      if (const RowFindings findings = copy_with_signs_turned(mat); findings.has_fault()) return findings;
    } else {
      a_ = OwnedMat::share(mat);
    }
    MatInfo info{};
    call(MatGetInfo(a_, MAT_GLOBAL_SUM, &info));
    own_size_ = {a_->rmap->N, static_cast<std::int64_t>(info.nz_used)};
    if (is_finest()) recipe_.settings.finest_entries = own_size_.entries;
    if (!coarsen(masses, space)) return {};
    multiply_down(MAT_INITIAL_MATRIX);
    coarse_b_ = on_device(coarse_->rmap->n);
    coarse_x_ = on_device(coarse_->rmap->n);
    coarser_ = make(coarse_, {recipe_.settings, recipe_.gather_rows, recipe_.depth + 1});
    return coarser_->build(coarse_, gather_masses(masses).data(), std::move(coarsening_.value().coarse_space));
  }

  RowFindings take_values(Mat mat, const Real* masses) override {
    if (const RowFindings findings = is_finest() ? copy_with_signs_turned(mat) : RowFindings{}; findings.has_fault())
      return findings;
    Operation operation(name, {}, Side::device);
    const Array<RowFindings> noted = no_findings(context().device);
    weigh(rows_of(operation, Parts(a_)), masses, noted, nullptr);
    const bool is_stale = read_back(context().device->queue, noted.data(), "multigrid's counts").is_stale();
    operation.finish(0);
    RowFindings findings;
    if (coarser_) {
      multiply_down(MAT_REUSE_MATRIX);
      findings = coarser_->take_values(coarse_, gather_masses(masses).data());
    }
    if (!on_all_ranks(comm_of(mat), !is_stale)) findings.has_stale_aggregates = 1;
    return findings;
  }

  OperatorPtr cycle(const Binding& binding, bool transposed) override {
    const OperatorPtr matrix = halo_product(binding.operation, a_, transposed);
    const OperatorPtr smoother =
        polynomial_of({matrix, scaling_by(engine(), size_, diagonal_.data()),
                       smoothing_steps(largest_eigenvalue_, recipe_.settings.degree_for(own_size_.entries)),
                       spare_.data(), residual_.data()});
    CycleParts parts{matrix, smoother, smoother, x_.data(), residual_.data()};
    if (coarser_) {
      parts.restriction = halo_product(binding.operation, interpolation_, true);
      parts.interpolation = halo_product(binding.operation, interpolation_, false);
      parts.coarser = coarser_->cycle(binding, transposed);
      parts.coarse_b = coarse_b_.data();
      parts.coarse_x = coarse_x_.data();
    }
    OperatorPtr whole = cycle_of(std::move(parts));
    if (!is_finest()) return whole;
    const OperatorPtr signs = scaling_by(engine(), size_, kept_signs_.data());
    return transposed ? chain_of(whole, signs, signed_b_.data()) : chain_of(signs, whole, signed_b_.data());
  }

  std::vector<LevelSize> sizes() const override {
    std::vector<LevelSize> all = coarser_ ? coarser_->sizes() : std::vector<LevelSize>();
    all.insert(all.begin(), own_size_);
    return all;
  }

 private:
  static Array<Scalar> on_device(std::size_t size) { return {context().device, MemoryKind::device, size}; }
  bool is_finest() const { return recipe_.depth == 0; }

  void weigh(const SplitRows& rows, const Real* masses, const Array<RowFindings>& findings, Real* cuts) const {
    launch_for_rows(context().device->queue,
                    WeighRows{OverRows(rows), true, false, masses, scales_.data(), findings.data(),
                              recipe_.settings.threshold_at(recipe_.depth), has_blocks_, cuts,
                              coarsening_ ? coarsening_->strong.data() : nullptr});
    launch_for_each(context().device->queue,
                    Map<formula::Multiply>{size_, diagonal_.data(), {{scales_.data(), scales_.data()}}, {}});
  }

  Array<Real> gather_masses(const Real* masses) const {
    Operation operation(name, {}, Side::device);
    Array<Real> coarse = coarsening_.value().gather_masses(context().device, masses, scales_.data());
    operation.finish(0);
    return coarse;
  }

  /// The level works on a copy of the user's matrix, in which every diagonal entry is positive.
  RowFindings copy_with_signs_turned(Mat mat) {
    const Array<RowFindings> counted = no_findings(context().device);
    if (kept_signs_.size() != size_) kept_signs_ = on_device(size_);
    Scalar* const signs = kept_signs_.data();
    Operation operation(name, {writes(signs_)}, Side::device);
    launch_for_rows(context().device->queue, WeighRows{OverRows(rows_of(operation, Parts(mat))), false, true, nullptr,
                                                       scales_.data(), counted.data()});
    operation.for_each(Map<formula::Abs>{size_, signs, {{scales_.data()}}, {}});
    operation.for_each(Map<formula::Divide>{size_, signs, {{scales_.data(), signs}}, {{}, Scalar(0)}});
    operation.for_each(Map<formula::Identity>{size_, operation.array(0), {{signs}}, {}});
    const RowFindings findings = read_back(context().device->queue, counted.data(), "multigrid's counts");
    operation.finish(0);
    call(MatCopy(mat, a_, SAME_NONZERO_PATTERN));
    call(MatDiagonalScale(a_, signs_, nullptr));
    return sum_over_ranks(comm_of(mat), findings);
  }

  Real estimate_eigenvalue(Operation& operation) const {
    const Array<Scalar> vector = on_device(size_);
    Scalar* const v = vector.data();
    const OperatorPtr matrix = halo_product(operation, a_, false);
    std::array<Real, 2> squares{};
    operation.for_each(Noise{{}, size_, v, static_cast<std::size_t>(a_->rmap->rstart)});
    for (int step = 0; step < PowerMethod::steps; ++step) {
      matrix->blend(nullptr, v, {{}, size_, v, {1, -PowerMethod::shift}, v, nullptr, nullptr, diagonal_.data()},
                    residual_.data());
      if (step + 2 >= PowerMethod::steps)
        squares[step + 2 - PowerMethod::steps] = operation.reduce(reduction::SumOfSquares{{size_, v}, {}}).at[0];
    }
    call_mpi(MPI_Allreduce(MPI_IN_PLACE, squares.data(), 2, MPIU_REAL, MPIU_SUM, comm_of(a_.get())));
    return PowerMethod::estimate(std::sqrt(squares[0]), std::sqrt(squares[1]));
  }

  /// Makes the tentative interpolation, and the pattern of its smoother. Returns false if no coarser level pays.
  bool coarsen(const Real* masses, const NearNullSpace& space) {
    const DevicePtr& device = context().device;
    const Parts parts(a_);
    Operation operation(name, {}, Side::device);
    const SplitRows rows = rows_of(operation, parts);
    const Array<Real> cuts = on_device(size_);
    has_blocks_ = space.block_size > 1;
    weigh(rows, masses, no_findings(device), cuts.data());
    largest_eigenvalue_ = estimate_eigenvalue(operation);
    const Coarsening& coarsening = coarsening_.emplace(device, rows, scales_.data(), cuts, space);
    operation.finish(0);

    Owned<PetscLayout, PetscLayoutDestroy> coarse;
    call(PetscLayoutCreateFromSizes(comm_of(a_.get()), coarsening.coarse_rows(), PETSC_DETERMINE, 1, coarse.out()));
    if (!Coarsening::pays(a_->rmap->N, coarse->N)) return false;
    make_tentative(coarsening, coarse);
    make_smoother(coarsening, parts);
    return true;
  }

  void make_tentative(const Coarsening& coarsening, PetscLayout coarse) {
    const OwnedCsr csr = coarsening.tentative ? coarsening.tentative->download() : OwnedCsr();
    std::vector<PetscInt> row;
    std::vector<PetscInt> column;
    for (std::int32_t i = 0; i < csr.view().rows; ++i) {
      for (Index k = csr.row_start[i]; k < csr.row_start[i + 1]; ++k) {
        row.push_back(a_->rmap->rstart + i);
        column.push_back(coarse->rstart + csr.column[k]);
      }
    }
    tentative_ = make_mat(a_, coarse, std::move(row), std::move(column));
    call(MatSetValuesCOO(tentative_, coarsening.tentative_values.data(), INSERT_VALUES));
  }

  void make_smoother(const Coarsening& coarsening, const Parts& parts) {
    std::vector<std::uint8_t> strong(parts.entries(), 1);
    if (coarsening.drops_weak_entries)
      coarsening.strong.download(strong.data(), coarsening.strong.size(), "matrix indices");
    std::vector<PetscInt> row;
    std::vector<PetscInt> column;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Csr& csr = parts[part].csr();
      for (std::int32_t i = 0; i < csr.rows; ++i) {
        for (Index k = csr.row_start[i]; k < csr.row_start[i + 1]; ++k) {
          column.push_back((strong[row.size()] & MarkStrong::smooths) != 0 ? parts.global_column(part, csr.column[k])
                                                                           : -1);
          row.push_back(a_->rmap->rstart + i);
        }
      }
    }
    smoother_ = make_mat(a_, a_->cmap, std::move(row), std::move(column));
  }

  void multiply_down(MatReuse reuse) {
    Operation operation(name, {}, Side::device);
    const Array<Scalar> values = coarsening_.value().smoother(context().device, rows_of(operation, Parts(a_)),
                                                              scales_.data(), largest_eigenvalue_);
    operation.finish(0);
    call(MatSetValuesCOO(smoother_, values.data(), INSERT_VALUES));
    call(MatMatMult(smoother_, tentative_, reuse, PETSC_DETERMINE, interpolation_.out()));
    call(MatPtAP(a_, interpolation_, reuse, PETSC_DETERMINE, coarse_.out()));
  }

  MultigridRecipe recipe_;
  std::size_t size_ = 0;
  LevelSize own_size_{};
  OwnedMat a_, tentative_, smoother_, interpolation_, coarse_;
  OwnedVec signs_;
  Array<Scalar> kept_signs_, signed_b_, scales_, residual_, x_, spare_, coarse_b_, coarse_x_;
  Array<Scalar> diagonal_;  ///< What the smoother multiplies by: the squares of the scales.
  Real largest_eigenvalue_ = 2;
  bool has_blocks_ = false;
  std::optional<Coarsening> coarsening_;
  std::unique_ptr<Multigrid> coarser_;
};

}  // namespace

std::unique_ptr<Multigrid> make_distributed_multigrid(const MultigridRecipe& recipe) {
  return std::make_unique<Distributed>(recipe);
}

}  // namespace cudamanaged
