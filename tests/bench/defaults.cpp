// What a user gets with no tuning option: whole solves and time steps, the slow ones included.
#include "elements.hpp"

namespace bench {
namespace {

enum class Work {
  solve,
  first_solve,    ///< With a new solver, and so its set-up.
  step,           ///< New values by COO from device memory, and a solve.
  lent_step,      ///< The same, with the values, b and x in pinned memory, where kernels cross the bus for them.
  step_from_host  ///< New values by MatSetValues(), and a solve.
};

struct Row {
  const char* name;
  Work work;
  int grid;
  const char* options;
  const char* our_options;
  double target;
  int block = 1;  ///< Unknowns at each node.
  const char* our_type = ours.mat;
  HostMatrix (*make)(int grid) = nullptr;  ///< Null for seven points.
};

constexpr const char* bcgs = "-ksp_type bcgs -pc_type jacobi";
constexpr const char* gamg = "-ksp_type cg -pc_type gamg";
constexpr const char* cg_icc = "-ksp_type cg -pc_type icc";
constexpr const char* fused_gmres = "-ksp_type fusedgmres";
constexpr const char* fused_bcgs = "-ksp_type fusedbcgs";
constexpr const char* fused_cg = "-ksp_type fusedcg";
constexpr const char* fused_gamg = "-ksp_type fusedcg -mg_levels_ksp_type fusedchebyshev";
/// Our options name the solvers that -cudamanaged puts in place of PETSc's.
constexpr Row rows[] = {{"no options (gmres, ilu): solve", Work::solve, 100, "", fused_gmres, 2.8},
                        {"no options: MatSetValues, solve", Work::step_from_host, 100, "", fused_gmres, 1.1},
                        {"bcgs, ilu: first solve", Work::first_solve, 100, "-ksp_type bcgs", fused_bcgs, 4},
                        {"bcgs, ilu: step", Work::step, 100, "-ksp_type bcgs", fused_bcgs, 2.8},
                        {"cg, icc: solve", Work::solve, 100, cg_icc, fused_cg, 2.8},
                        {"cg, sor: solve", Work::solve, 64, "-ksp_type cg -pc_type sor", fused_cg, 30},
                        {"bcgs, asm: step", Work::step, 100, "-ksp_type bcgs -pc_type asm", fused_bcgs, 1.2},
                        {"bcgs, jacobi: step", Work::step, 100, bcgs, fused_bcgs, 4.5},
                        {"bcgs, jacobi: step, not fused", Work::step, 100, bcgs, "", 2.8},
                        {"bcgs, jacobi: lent step", Work::lent_step, 100, bcgs, fused_bcgs, 3},
                        {"bcgs, jacobi: MatSetValues, solve", Work::step_from_host, 100, bcgs, fused_bcgs, 0},
                        {"cg, gamg: first solve", Work::first_solve, 128, gamg, fused_gamg, 0},
                        {"cg, gamg: step", Work::step, 128, gamg, fused_gamg, 6},
                        {"4 unknowns, pbjacobi: step", Work::step, 48, "-pc_type pbjacobi", fused_gmres, 5, 4},
                        {"4 unknowns, baij, ilu: step", Work::step, 48, "", fused_gmres, 4, 4, MATBAIJCUDAMANAGED}};

constexpr const char* split =
    "-pc_type fieldsplit -pc_fieldsplit_block_size 4 -fieldsplit_ksp_type preonly -fieldsplit_pc_type jacobi";
constexpr const char* cg_jacobi = "-ksp_type cg -pc_type jacobi";
HostMatrix with_time_term(int grid) { return coupled(grid, 1); }
/// Each is solved to a relative tolerance of 1e-8.
constexpr Row trees[] = {
    {"cg, gamg", Work::solve, 64, gamg, fused_gamg, 6},
    {"cg, gamg with sor", Work::solve, 64, "-ksp_type cg -pc_type gamg -mg_levels_pc_type sor", fused_gamg, 8},
    {"minres, jacobi", Work::solve, 64, "-ksp_type minres -pc_type jacobi", "-ksp_type fusedminres", 5},
    {"fgmres, jacobi", Work::solve, 64, "-ksp_type fgmres -pc_type jacobi", "-ksp_type fusedfgmres", 4, 1, ours.mat,
     with_time_term},
    {"4 unknowns, fieldsplit", Work::solve, 32, split, fused_gmres, 4, 4},
    {"asm, 16 blocks", Work::solve, 64, "-pc_type asm -pc_asm_blocks 16", fused_gmres, 35, 1, ours.mat, with_time_term},
    {"bjacobi, 16 blocks", Work::solve, 100, "-pc_type bjacobi -pc_bjacobi_blocks 16", fused_gmres, 45, 1, ours.mat,
     with_time_term},
    {"unstructured, cg, jacobi", Work::solve, 100, cg_jacobi, fused_cg, 3.2, 1, ours.mat, unstructured},
    {"elasticity, cg, jacobi", Work::solve, 40, cg_jacobi, fused_cg, 0, 3, ours.mat, clamped_cube},
    {"elasticity, cg, icc", Work::solve, 40, cg_icc, fused_cg, 5, 3, ours.mat, clamped_cube}};

/// The options of one measurement, and no others.
class OnlyOptions {
 public:
  explicit OnlyOptions(const std::string& options) {
    call(PetscOptionsCreate(options_.out()));
    call(PetscOptionsInsertString(options_, options.c_str()));
    call(PetscOptionsPush(options_));
  }
  ~OnlyOptions() { static_cast<void>(PetscOptionsPop()); }
  OnlyOptions(const OnlyOptions&) = delete;
  OnlyOptions& operator=(const OnlyOptions&) = delete;

 private:
  Owned<PetscOptions, PetscOptionsDestroy> options_;
};

class Problem {
 public:
  Problem(const HostMatrix& matrix, const Types& types, int block)
      : x(random_vec(types.vec, matrix.rows(), 2)),
        matrix_(matrix),
        a_(matrix, types.mat, true, block),
        b_(random_vec(types.vec, matrix.rows(), 1)) {
    make_solver();
  }

  double time(Work work) {
    constexpr int samples = 3;
    const auto timed = [&](const auto& prepare) {
      return microseconds(
          1,
          [&] {
            prepare();
            call(KSPSolve(ksp_, b_, x));
          },
          work == Work::first_solve ? 1 : samples);
    };
    switch (work) {
      case Work::solve: return timed([] {});
      case Work::first_solve: return timed([&] { make_solver(); });
      case Work::step: return timed([&] { a_.refill(); });
      case Work::step_from_host: return timed([&] { set_values(); });
      case Work::lent_step: return time_lent_step(samples);
    }
    return 0;
  }

  PetscInt iterations() const {
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PetscInt count = 0;
    call(KSPGetConvergedReason(ksp_, &reason));
    call(KSPGetIterationNumber(ksp_, &count));
    require(reason > 0, Failure::wrong_state, "A solve ended with ", KSPConvergedReasons[reason]);
    return count;
  }

  OwnedVec x;

 private:
  void make_solver() {
    ksp_ = {};
    call(KSPCreate(PETSC_COMM_SELF, ksp_.out()));
    call(KSPSetOperators(ksp_, a_.mat, a_.mat));
    call(KSPSetFromOptions(ksp_));
  }

  void set_values() {
    call(MatZeroEntries(a_.mat));
    for (PetscInt row = 0; row < matrix_.rows(); ++row) {
      const PetscInt first = matrix_.row_start[row];
      call(MatSetValues(a_.mat, 1, &row, matrix_.row_start[row + 1] - first, &matrix_.column[first],
                        &matrix_.value[first], ADD_VALUES));
    }
    call(MatAssemblyBegin(a_.mat, MAT_FINAL_ASSEMBLY));
    call(MatAssemblyEnd(a_.mat, MAT_FINAL_ASSEMBLY));
  }

  double time_lent_step(int samples) {
    const std::size_t size = matrix_.rows();
    PetscScalar* values = nullptr;
    call_cuda(
        cudaMallocHost(reinterpret_cast<void**>(&values), (matrix_.value.size() + 2 * size) * sizeof(PetscScalar)));
    const std::unique_ptr<void, cudaError_t (*)(void*)> pinned(values, cudaFreeHost);
    PetscScalar* const lent_b = std::copy(matrix_.value.begin(), matrix_.value.end(), values);
    PetscScalar* const lent_x = lent_b + size;
    PetscScalar* array = nullptr;
    call(VecGetArray(b_, &array));
    std::copy_n(array, size, lent_b);
    call(VecRestoreArray(b_, &array));

    const auto step = [&] {
      call(MatSetValuesCOO(a_.mat, values, INSERT_VALUES));
      call(VecPlaceArray(b_, lent_b));
      call(VecPlaceArray(x, lent_x));
      call(KSPSolve(ksp_, b_, x));
      call(VecResetArray(b_));
      call(VecResetArray(x));
    };
    const double time = microseconds(1, step, samples);
    call(VecGetArrayWrite(x, &array));
    std::copy_n(lent_x, size, array);
    call(VecRestoreArrayWrite(x, &array));
    return time;
  }

  const HostMatrix& matrix_;
  CooMatrix a_;
  OwnedVec b_;
  OwnedKSP ksp_;
};

struct Result {
  double time;
  PetscInt iterations;
  OwnedVec x;
};

Result measure(const HostMatrix& matrix, const Types& types, const Row& row, const std::string& options) {
  const OnlyOptions scope(options);
  Problem problem(matrix, types, row.block);
  return {problem.time(row.work), problem.iterations(), std::move(problem.x)};
}

void compare(const Row& row, const char* more_options) {
  const HostMatrix matrix = row.make         ? row.make(row.grid)
                            : row.block == 1 ? stencil(row.grid, 7)
                                             : coupled(row.grid, row.block);
  const std::string options = concat(more_options, " ", row.options);
  const Result theirs = measure(matrix, stock, row, options);
  const Result mine = measure(matrix, {ours.vec, row.our_type}, row, concat(options, " ", row.our_options));
  require_agreement(row.name, theirs.x, mine.x, 1e-3);
  print_ratio(concat(row.name, " ", row.grid, "^3"), theirs.time, mine.time, row.target,
              concat(theirs.iterations, " and ", mine.iterations, " iterations"));
}

}  // namespace

void time_defaults() {
  print_heading("With no tuning option");
  for (const Row& row : rows) compare(row, "");
}

void time_trees() {
  print_heading("Trees of solvers, and irregular matrices");
  for (const Row& row : trees) compare(row, "-ksp_rtol 1e-8");
}

}  // namespace bench
