#include "merge/estimate.hpp"
#include <cmath>
#include <set>
#include "gather/host_matrix.hpp"
#include "solver/factors.hpp"

namespace cudamanaged {

namespace {

// A server's core among many that share its memory, a middling GPU, and a PCIe bus. All are in seconds.
constexpr double cpu_entry = 2e-9;      ///< For one entry of a matrix in a product.
constexpr double memory_entry = 2e-10;  ///< The same, for all cores together, if the matrices outgrow the caches.
constexpr double cached_entries = 5e6;
constexpr double gpu_entry = 1.5e-11;
constexpr double one_launch = 4e-6;
constexpr double sweep_level = 4e-7;  ///< For one link in a chain of rows.
constexpr double crossing_byte = 1e-10;
constexpr double message = 5e-5;  ///< For the ranks to meet.
constexpr double lay_out_entry = 6e-10;
constexpr double lay_out_matrix = 3e-3;
constexpr double start_cudss = 0.3;
constexpr double reorder_entry = 5e-7;

/// This rank's share of one application.
struct Work {
  double entries = 0, launches = 0, levels = 0;

  Work operator+(const Work& more) const {
    return {entries + more.entries, launches + more.launches, levels + more.levels};
  }
  Work operator*(double times) const { return {times * entries, times * launches, times * levels}; }
};

// NOLINTBEGIN(misc-no-recursion): as deep as the tree
class Counter {
 public:
  Counter(const Sources& sources, double own_rows) : sources_(sources), own_rows_(own_rows) {}

  Work of(const Node& tree) {
    return tree ? std::visit([this](const auto& kind) { return count(kind); }, tree.held().kind) : Work{};
  }

  double stored_entries = 0, stored_matrices = 0;
  double complete_rows = 0, complete_entries = 0;  ///< Of the largest complete factorisation.
  bool has_coarse_levels = false, is_on_gpu = false, has_direct = false;

 private:
  /// `levels` are those of a sweep over the largest piece, if it is a grid.
  Work over(const node::Matrix& matrix) {
    Work work{0, 1, 0};
    for (const node::Piece& piece : matrix.pieces) {
      Mat mat = std::get<Mat>(sources_[piece]);
      if (!mat) continue;
      const HostMatrix rows(mat);
      const auto entries = static_cast<double>(rows.entries());
      if (seen_.insert(mat).second) stored_entries += entries;
      work.entries += (rows.is_upper() ? 2 : 1) * entries;
      work.levels = std::max(work.levels, 2 * std::sqrt(static_cast<double>(rows.rows())));
    }
    ++stored_matrices;
    return work;
  }

  Work sweeps(const node::Matrix& matrix, double fill) {
    const Work once = over(matrix);
    return {1.5 * fill * once.entries, 4, 2 * fill * once.levels};
  }

  Work complete(const node::Matrix& matrix) {
    constexpr double fill = 8;
    double rows = 0;
    for (const node::Piece& piece : matrix.pieces) {
      if (Mat mat = std::get<Mat>(sources_[piece])) rows += static_cast<double>(HostMatrix(mat).rows());
    }
    const Work work = sweeps(matrix, fill);
    complete_rows = std::max(complete_rows, rows);
    complete_entries = std::max(complete_entries, work.entries / (1.5 * fill));
    return work;
  }

  template <class Simple>
  Work count(const Simple&) {
    return {0, 1, 0};
  }
  Work count(const node::Prepared&) {
    has_coarse_levels = is_on_gpu = true;
    return {50 * own_rows_, 40, 0};
  }
  Work count(const node::Product& product) { return {over(product.matrix).entries, 1, 0}; }
  Work count(const node::PointBlocks& blocks) { return {over(blocks.matrix).entries / 8, 1, 0}; }
  Work count(const node::Factors& factors) {
    return is_complete(factors.kind) ? complete(factors.matrix) : sweeps(factors.matrix, 1 + factors.levels);
  }
  Work count(const node::Direct& direct) {
    has_direct = true;
    return complete(direct.matrix);
  }
  Work count(const node::Relaxation& relaxation) { return sweeps(relaxation.matrix, relaxation.relaxing.sweeps); }
  Work count(const node::Chain& chain) { return of(chain.first) + of(chain.second); }
  Work count(const node::Stages& stages) {
    Work all;
    for (const node::Stage& stage : stages.stages) all = all + of(stage.solver) + of(stage.coupling) + Work{0, 2, 0};
    return all;
  }
  Work count(const node::Polynomial& polynomial) {
    return (of(polynomial.matrix) + of(polynomial.preconditioner)) * static_cast<double>(polynomial.steps.all.size());
  }
  Work count(const node::Krylov& krylov) {
    return (of(krylov.matrix) + of(krylov.preconditioner) + Work{0, 3, 0}) * (krylov.iterations + 1);
  }
  Work count(const node::Cycle& cycle) {
    has_coarse_levels = true;
    return of(cycle.matrix) + of(cycle.down) + of(cycle.up) + of(cycle.restriction) + of(cycle.interpolation) +
           of(cycle.coarser) * cycle.visits;
  }

  const Sources& sources_;
  double own_rows_;
  std::set<Mat> seen_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

double seconds_to_start_gpu(const Group& group, PetscInt64 rows) {
  constexpr double to_open = 0.4;
  constexpr double to_close = 0.2;
  if (group.start.is_done) return 0;
  return group.has_spare_core() && rows >= rows_to_start_ahead(size_of(group.whole())) ? 0 : to_open + to_close;
}

Estimate Estimate::of(const Described& described, const Group& group, PetscInt own_rows) {
  MPI_Comm comm = group.whole();
  const double gpus = *std::max_element(group.numbers().begin(), group.numbers().end()) + 1;
  const auto rows = static_cast<double>(own_rows);
  Counter counter(described.sources(), rows);
  const Work product = counter.of(described.matrix.tree);
  const Work preconditioner = counter.of(described.preconditioner.tree);
  struct Totals {
    Work product, preconditioner, vectors;
    double stored_entries, stored_matrices, rows, complete_rows, complete_entries;
  };
  const Totals own{
      product, preconditioner,        {8 * rows, 3, 0},        counter.stored_entries, counter.stored_matrices,
      rows,    counter.complete_rows, counter.complete_entries};
  Totals sum = own;
  Totals most = own;
  constexpr int numbers = sizeof(Totals) / sizeof(double);
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &sum, numbers, MPI_DOUBLE, MPI_SUM, comm));
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &most, numbers, MPI_DOUBLE, MPI_MAX, comm));
  const double by_memory = memory_entry / gpus;
  const auto seconds = [&](Work Totals::* part) {
    return Seconds{std::max(cpu_entry * (most.*part).entries,
                            sum.stored_entries > cached_entries ? by_memory * (sum.*part).entries : 0),
                   gpu_entry / gpus * (sum.*part).entries + one_launch * (most.*part).launches +
                       sweep_level * (most.*part).levels};
  };
  return {seconds(&Totals::product),
          seconds(&Totals::preconditioner),
          seconds(&Totals::vectors),
          message + crossing_byte * sizeof(Scalar) * sum.rows,
          cpu_entry * most.stored_entries + crossing_byte * sizeof(Scalar) * sum.stored_entries +
              message * most.stored_matrices,
          lay_out_entry * sum.stored_entries + lay_out_matrix * std::min(most.stored_matrices, 16.0),
          counter.has_direct || sum.complete_rows > Factors::most_rows_if_complete
              ? start_cudss + reorder_entry * sum.complete_entries
              : 0,
          sum.rows,
          counter.has_coarse_levels,
          counter.is_on_gpu};
}

double Estimate::saved_whole(double iterations) const {
  return iterations * (product.saved() + preconditioner.saved() + vector_work.saved()) - 3 * one_crossing;
}

double Estimate::saved_by_preconditioner(double iterations) const {
  return iterations * (preconditioner.saved() - 2 * one_crossing);
}

double Estimate::likely_iterations() const { return has_coarse_levels ? 12 : 2 * std::cbrt(rows); }

}  // namespace cudamanaged
