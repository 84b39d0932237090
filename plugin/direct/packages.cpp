#include "direct/packages.hpp"
#include <petsc/private/matimpl.h>
#include <algorithm>
#include "direct/mumps_getters.hpp"
#include "pc/factor_pattern.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

std::string_view package_of(Mat factor) { return factor->solvertype ? factor->solvertype : ""; }

/// The option's value, which is empty for a flag, or null.
const char* option_of(Mat factor, const std::string& name) {
  const char* value = nullptr;
  PetscBool is_set = PETSC_FALSE;
  call(PetscOptionsFindPair(object(factor)->options, object(factor)->prefix, name.c_str(), &value, &is_set));
  return !is_set ? nullptr : value ? value : "";
}

std::string special_control_of_mumps(Mat factor) {
  // Error statistics, a Schur complement, null pivots, the inverse, discarded factors, the determinant and low rank.
  for (const int number : {4, 11, 19, 24, 25, 26, 30, 31, 32, 33, 35}) {
    const char* const given = option_of(factor, concat("-mat_mumps_icntl_", number));
    const long value = given ? std::strtol(given, nullptr, 10) : mumps_control<PetscInt>(factor, number);
    if (number == 4 ? value > 1 : value != 0) return concat("ICNTL(", number, ") is set");  // The fourth prints.
  }
  const char* const static_pivots = option_of(factor, "-mat_mumps_cntl_4");
  const bool has_static_pivots =
      static_pivots ? std::strtod(static_pivots, nullptr) >= 0 : mumps_control<PetscReal>(factor, 4) > 0;
  return has_static_pivots ? "CNTL(4) is set" : "";
}

std::string special_option(Mat factor) {
  for (const char* name :
       {"-mat_factor_view", "-pc_precision", "-mat_superlu_replacetinypivot", "-mat_superlu_pivotgrowth",
        "-mat_superlu_conditionnumber", "-mat_superlu_printstat", "-mat_superlu_dist_replacetinypivot",
        "-mat_superlu_dist_statprint", "-mat_superlu_dist_printstat", "-mat_umfpack_droptol", "-mat_umfpack_prl",
        "-mat_cholmod_dbound", "-mat_cholmod_print"}) {
    if (option_of(factor, name)) return concat(name, " is set");
  }
  return "";
}

}  // namespace

bool is_replaceable(Mat factor) {
  constexpr std::string_view packages[] = {MATSOLVERPETSC,        MATSOLVERMUMPS,   MATSOLVERSUPERLU,
                                           MATSOLVERSUPERLU_DIST, MATSOLVERUMFPACK, MATSOLVERCHOLMOD};
  return std::find(std::begin(packages), std::end(packages), package_of(factor)) != std::end(packages);
}

std::string why_package_must_run(Mat factor, const MatFactorInfo& info) {
  std::string why = package_of(factor) == MATSOLVERMUMPS ? special_control_of_mumps(factor) : "";
  if (why.empty()) why = special_option(factor);
  if (factor->schur) why = "a Schur complement is wanted";
  if (pivoting_of(info).shifts_diagonal()) why = "a shift is wanted";
  if (info.factoronhost || info.solveonhost) why = "an option keeps it on the host";
  return on_all_ranks(comm_of(factor), why.empty()) || !why.empty() ? why : "another rank has a setting that needs it";
}

bool demands_positive(Mat factor, Mat mat) {
  return factor->factortype == MAT_FACTOR_CHOLESKY &&
         (package_of(factor) == MATSOLVERCHOLMOD || mat->spd == PETSC_BOOL3_TRUE);
}

void use_options_of_package(Mat factor) {
  const char* const prefix = object(factor)->prefix;
  mark_options_used(object(factor)->options, concat(prefix ? prefix : "", "mat_", package_of(factor), "_"));
}

}  // namespace cudamanaged
