#include "exec/advice.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <vector>

namespace cudamanaged {
namespace {

struct Remedy {
  std::string_view cause;  ///< The start of a name in the counters.
  const char* text;
};

constexpr const char* use_coo = "assemble on the GPU with MatSetPreallocationCOO() and MatSetValuesCOO()";
constexpr const char* happens_once = "keep the matrix and its pattern from step to step, so that this happens once";
constexpr const char* use_other_preconditioner =
    "choose a preconditioner that runs on the GPU: jacobi, pbjacobi, ilu, sor, fusedamg or gamg";
constexpr const char* use_reuse = "call it with MAT_REUSE_MATRIX, which runs on the GPU";
constexpr const char* use_our_vecs =
    "give every Vec in this call the type cudamanaged, on memory that the GPU can reach";

/// The first that matches counts.
constexpr Remedy remedies[] = {
    {"MatSetValues", use_coo},
    {"MatAssemblyEnd", happens_once},
    {"MatSetPreallocationCOO", happens_once},
    {"matrix values",
     "keep the matrix's values on the GPU, with MatSetValuesCOO() and a preconditioner that runs there"},
    {"matrix indices", happens_once},
    {"matrix product pattern", happens_once},
    {"COO", happens_once},
    {"exchange indices", "keep the scatter or the index set from step to step, so that this happens once"},
    {"MatSOR", "give both Vecs the type cudamanaged, and the matrix a whole diagonal with no zero"},
    {"MatInvert", "use pbjacobi or vpbjacobi, with blocks that are regular and have at most 64 rows"},
    {"MatCreateGraph", "keep GAMG's hierarchy: reuse the KSP, and keep the matrix's pattern"},
    {"MatCreateSubMatri", use_reuse},
    {"MatTranspose", use_reuse},
    {"MatFDColoring",
     "compute the Jacobian in a kernel for MatSetValuesCOO(), or use -snes_mf_operator with a lagged one"},
    {"MatZeroRows", "set MAT_KEEP_NONZERO_PATTERN, and preallocate the whole diagonal"},
    {"MatAXPY", "give the result a pattern that holds the other matrix's"},
    {"MatCopy", "give both matrices the type aijcudamanaged, and the result a pattern that holds the other's"},
    {"MatSeqAIJGetArray", "work on the values in a kernel, through MatCUDAManagedGetCSR()"},
    {"MatSeqBAIJGetArray", use_coo},
    {"MatDenseGet", "work on the columns in a kernel, through MatDenseCUDAManagedCreateColumnVec()"},
    {"MatGetRow", "work on the values in a kernel, through MatCUDAManagedGetCSR()"},
    {"MatMult", use_our_vecs},
    {"MatResidual", use_our_vecs},
    {"MatSolve", use_our_vecs},
    {"matrix product", "use AB, AtB or PtAP, with both factors of type aijcudamanaged"},
    {"factorisation", use_other_preconditioner},
    {"symbolic factorisation", use_other_preconditioner},
    {"numeric factorisation", use_other_preconditioner},
    {"in-place factorisation", "do without -pc_factor_in_place"},
    {"VecGetArray",
     "work on the array in a kernel, through VecCUDAManagedGetArray(). If the call is PETSc's, "
     "-log_view shows the part that has no GPU form"},
    {"kept pointers",
     "the program has had a pointer to this array, so each call copies it. Work on it in a kernel, or give the solver "
     "a Vec of its own"},
    {"VecRestoreArray", "work on the array in a kernel, through VecCUDAManagedGetArray()"},
    {"VecSetValues", "assemble on the GPU with VecSetPreallocationCOO() and VecSetValuesCOO()"},
    {"VecGetValues", "gather the entries with one VecScatter"},
    {"VecSetRandom", "fill the Vec once, or use -random_type curand"},
    {"KSPSolve", "let PETSc allocate the solution and the right-hand side, or lend device memory"},
};

const char* remedy_for(std::string_view cause, bool ran_on_host) {
  for (const Remedy& remedy : remedies) {
    // A kernel that only fetched its operands is not to blame for their being on the host.
    if (remedy.text == use_our_vecs && !ran_on_host) continue;
    if (cause.substr(0, remedy.cause.size()) == remedy.cause) return remedy.text;
  }
  if (!ran_on_host) return "this call fetched what the host had written, so write that in a kernel";
  return cause.substr(0, 3) == "Vec" ? use_our_vecs : "this has no GPU form, so keep it out of the time step";
}

struct Cost {
  static constexpr Counters::Count of_a_call = 1000;

  std::string_view cause;
  Counters::Count host_calls = 0;
  Counters::Count host_bytes = 0;
  Counters::Count moved_bytes = 0;

  /// The bus and a CPU core take about as long for a byte, and a call takes about as long as a kilobyte.
  Counters::Count total() const { return of_a_call * host_calls + host_bytes + moved_bytes; }
};

std::vector<Cost> costliest_first(const Counters& counted) {
  std::map<std::string_view, Cost> by_cause;
  for (const auto& [cause, calls] : counted.host_operations) by_cause[cause].host_calls = calls;
  for (const auto& [cause, bytes] : counted.host_bytes) by_cause[cause].host_bytes = bytes;
  for (const Counters::ByName* moved : {&counted.bytes_moved_by, &counted.paged.by_cause, &counted.in_place.by_cause}) {
    for (const auto& [cause, bytes] : *moved) by_cause[cause].moved_bytes += bytes;
  }
  std::vector<Cost> costs;
  for (auto& [cause, cost] : by_cause) {
    cost.cause = cause;
    if (cost.total() >= Cost::of_a_call) costs.push_back(cost);
  }
  std::stable_sort(costs.begin(), costs.end(), [](const Cost& a, const Cost& b) { return a.total() > b.total(); });
  return costs;
}

}  // namespace

std::string advise(const Counters& counted, const std::set<std::string>& more) {
  constexpr std::size_t most = 3;
  const std::vector<Cost> costs = costliest_first(counted);
  std::ostringstream out;
  out << "  advice:"
      << (costs.empty() && counted.narrow_levels.empty() && more.empty()
              ? " none, since nothing ran on the host and next to nothing was copied"
              : "")
      << "\n";
  for (std::size_t k = 0; k < std::min(most, costs.size()); ++k) {
    const Cost& cost = costs[k];
    out << "    " << k + 1 << ". " << cost.cause << " (" << cost.host_calls << " calls on the host, "
        << cost.moved_bytes << " bytes moved): " << remedy_for(cost.cause, cost.host_calls > 0) << "\n";
  }
  for (const auto& [method, levels] : counted.narrow_levels) {
    out << "    " << method << " has " << levels << " levels of few rows each, so the GPU mostly waits: try "
        << (method == "SOR" ? "-pc_sor_multicolor" : "-pc_factor_mat_ordering_type multicolor")
        << " under that preconditioner's prefix, though it may need more iterations\n";
  }
  for (const std::string& line : more) out << "    " << line << "\n";
  return out.str();
}

}  // namespace cudamanaged
