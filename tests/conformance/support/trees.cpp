#include "conformance/support/trees.hpp"
#include <petsc/private/matimpl.h>

namespace conformance {
namespace {

/// Where a solver is, which limits what it can be.
struct Place {
  std::string prefix;
  int depth = 0;
  bool has_fields = true;
  bool is_local = false;
  bool has_guess = false;
};

class Grower {
 public:
  Grower(unsigned seed, bool is_spread) : random_(seed), is_spread_(is_spread) {}

  Tree grow() {
    tree_.is_singular = random_.one_in(5);
    tree_.is_transposed = random_.one_in(5);
    tree_.method = pick({"gmres", "fgmres", "fgmres", "bcgs", "cg", "minres"});
    if (tree_.method == "gmres") set("", "ksp_pc_side", pick({"left", "right"}));
    if (random_.one_in(3)) set("", "ksp_initial_guess_nonzero", "1");
    set("", "ksp_max_it", tree_.method == "bcgs" ? "3" : "7");
    set("", "ksp_gmres_restart", pick({"30", "4"}));
    set("", "ksp_rtol", "1e-5");
    preconditioner({"", 0, true, !is_spread_});
    return tree_;
  }

 private:
  std::string pick(const std::vector<const char*>& choices) {
    return choices[random_.below(static_cast<PetscInt>(choices.size()))];
  }
  std::string set(const std::string& prefix, const char* option, const std::string& value) {
    tree_.options += concat(" -", prefix, option, " ", value);
    return value;
  }

  // NOLINTBEGIN(misc-no-recursion): three levels at most
  void solver(const Place& place) {
    const bool may_sum = !(is_spread_ && place.is_local);
    std::vector<const char*> types{"richardson", "chebyshev"};
    if (!place.has_guess) types.insert(types.end(), 3, "preonly");
    if (may_sum) types.insert(types.end(), {"gmres", "fgmres", "cg"});
    const std::string type = set(place.prefix, "ksp_type", pick(types));
    if (type != "preonly") set(place.prefix, "ksp_max_it", pick({"1", "2", "3"}));
    if (type != "preonly") set(place.prefix, "ksp_norm_type", "none");
    if (type == "chebyshev") set(place.prefix, "ksp_chebyshev_eigenvalues", "0.3,2.1");
    if (type == "gmres") set(place.prefix, "ksp_pc_side", pick({"left", "right"}));
    const bool is_scaled = type == "richardson" && set(place.prefix, "ksp_richardson_scale", pick({"1", "0.8"})) != "1";
    // CG would find most trees indefinite, and Richardson would leave its iterations to multigrid.
    type == "cg" ? static_cast<void>(set(place.prefix, "pc_type", pick({"none", "jacobi"})))
                 : preconditioner(place, type != "richardson" || is_scaled);
  }

  void preconditioner(const Place& place, bool may_cycle = true) {
    const std::string& prefix = place.prefix;
    const bool may_sum = !(is_spread_ && place.is_local);
    std::vector<const char*> types{"jacobi", "pbjacobi"};
    if (!tree_.is_transposed) types.push_back("sor");
    if (place.is_local) types.insert(types.end(), {"ilu", "icc"});
    if (place.is_local && !tree_.is_singular) types.push_back("lu");
    if (place.depth < 2) types.insert(types.end(), {"bjacobi", "asm", "ksp"});
    if (place.depth < 2 && place.has_fields) types.insert(types.end(), 2, "fieldsplit");
    if (place.depth < 2 && place.has_fields && may_sum && may_cycle) types.insert(types.end(), 2, "gamg");
    const std::string type = set(prefix, "pc_type", pick(types));
    const auto below = [&](const char* more, bool has_fields, bool is_local) {
      return Place{prefix + more, place.depth + 1, has_fields, is_local};
    };
    if (type == "sor") set(prefix, "pc_sor_omega", pick({"1", "1.2"}));
    if (type == "sor") set(prefix, pick({"pc_sor_its", "pc_sor_lits"}).c_str(), pick({"1", "2"}));
    if (type == "ilu") set(prefix, "pc_factor_levels", pick({"0", "1"}));
    if (type == "ilu") set(prefix, "pc_factor_mat_ordering_type", pick({"natural", "rcm"}));
    if (type == "ksp") solver(below("ksp_", place.has_fields, place.is_local));
    if (type == "bjacobi") set(prefix, "pc_bjacobi_local_blocks", pick({"1", "2", "4"}));
    if (type == "asm") {
      const bool is_one = set(prefix, "pc_asm_local_blocks", pick({"1", "3"})) == "1";
      set(prefix, "pc_asm_type",
          is_one ? pick({"basic", "restrict", "interpolate", "none"}) : pick({"basic", "restrict"}));
      for (const std::string& each : {prefix, std::string()})
        set(each, "mat_partitioning_type", "current");  // Others do not repeat.
      set(prefix, "pc_asm_overlap", pick({"0", "1", "2"}));
    }
    if (type == "bjacobi" || type == "asm") solver(below("sub_", false, true));
    if (type == "fieldsplit") field_split(place);
    if (type == "gamg") multigrid(place);
  }

  void field_split(const Place& place) {
    std::vector<const char*> types{"additive", "multiplicative", "symmetric_multiplicative"};
    if (!tree_.is_transposed) types.insert(types.end(), 2, "schur");
    set(place.prefix, "pc_fieldsplit_block_size", "2");
    if (set(place.prefix, "pc_fieldsplit_type", pick(types)) == "schur") {
      set(place.prefix, "pc_fieldsplit_schur_fact_type", pick({"diag", "lower", "upper", "full"}));
      set(place.prefix, "pc_fieldsplit_schur_precondition", pick({"a11", "selfp"}));
      set(place.prefix, "pc_fieldsplit_schur_scale", "0.9");
    }
    for (const char* field : {"fieldsplit_0_", "fieldsplit_1_"})
      solver({place.prefix + field, place.depth + 1, false, place.is_local});
  }

  void multigrid(const Place& place) {
    set(place.prefix, "pc_gamg_coarse_eq_limit", "12");
    set(place.prefix, "pc_gamg_aggressive_coarsening", "0");
    set(place.prefix, "pc_mg_cycle_type", pick({"v", "w"}));
    if (tree_.is_singular) set(place.prefix, "mg_coarse_sub_pc_type", "jacobi");
    if (random_.one_in(3) && !tree_.is_transposed) return;
    solver({place.prefix + "mg_levels_", 2, false, place.is_local, true});
  }
  // NOLINTEND(misc-no-recursion)

  Random random_;
  bool is_spread_;
  Tree tree_{};
};

}  // namespace

Tree random_tree(unsigned seed, bool is_spread) { return Grower(seed, is_spread).grow(); }

OwnedMat matrix_for(const Tree& tree, const char* type) {
  constexpr PetscInt nodes = 144;
  const PetscInt rows = 2 * (world_size() == 1 ? nodes : nodes / world_size() + 9 * world_rank());
  const OwnedMat plain = make_mat(MATAIJ, rows, rows, stencil(23), Symmetry::symmetric);
  const OwnedVec sums = vecs_for(plain).first;
  call(MatGetRowSum(plain, sums));
  call(VecScale(sums, tree.is_singular ? -1 : -0.9));
  call(MatDiagonalSet(plain, sums, ADD_VALUES));
  OwnedMat mat;
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE));
  call(MatSetBlockSize(mat, 2));
  call(MatSetType(mat, type));
  call(MatSetUp(mat));
  for (PetscInt row = plain->rmap->rstart; row < plain->rmap->rend; ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    call(MatGetRow(plain, row, &count, &columns, &values));
    call(MatSetValues(mat, 1, &row, count, columns, values, INSERT_VALUES));
    call(MatRestoreRow(plain, row, &count, &columns, &values));
  }
  assemble(mat);
  if (!tree.is_singular) return mat;
  Owned<MatNullSpace, MatNullSpaceDestroy> constants;
  call(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  call(MatSetNullSpace(mat, constants));
  call(MatSetTransposeNullSpace(mat, constants));
  return mat;
}

testing::AssertionResult same_history(const Outcome& actual, const Outcome& expected) {
  if (actual.reason != expected.reason || actual.iterations != expected.iterations) {
    return testing::AssertionFailure() << KSPConvergedReasons[actual.reason] << " after " << actual.iterations
                                       << " iterations, not " << KSPConvergedReasons[expected.reason] << " after "
                                       << expected.iterations;
  }
  const double slack = std::pow(PETSC_MACHINE_EPSILON, -0.25);
  testing::AssertionResult norms = agree(actual.history, expected.history, slack);
  return norms ? agree(actual.solution, expected.solution, slack) : norms << " (in the history)";
}

}  // namespace conformance
