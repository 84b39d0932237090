#include "exec/advice.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <vector>

namespace cudamanaged {
namespace {

struct Remedy {
  std::string_view cause;  ///< The start of a name in the counters.
  const char* text;        ///< Null for what cannot be avoided.
};

constexpr const char* set_up_of_gamg = "the set-up of gamg";
constexpr const char* use_coo = "assemble on the GPU with MatSetPreallocationCOO() and MatSetValuesCOO()";
constexpr const char* happens_once = "keep the matrix and its pattern from step to step, so that this happens once";
constexpr const char* use_other_preconditioner =
    "choose a preconditioner that runs on the GPU: jacobi, pbjacobi, ilu, sor, fusedamg or gamg";
constexpr const char* use_reuse = "call it with MAT_REUSE_MATRIX, which runs on the GPU";
constexpr const char* use_our_vecs =
    "a Vec in this call is the program's to touch on the host, or of a host type. A copy from VecDuplicate() stays on "
    "the GPU";

/// The first that matches counts.
constexpr Remedy remedies[] = {
    {set_up_of_gamg, "PETSc does much of that on the host. fusedamg sets up on the GPU"},
    {"merged", nullptr},
    {"MatSetValues", use_coo},
    {"MatAssemblyEnd", happens_once},
    {"MatSetPreallocationCOO", happens_once},
    {"matrix values",
     "each new set of values that the host writes or reads is copied. MatSetValuesCOO() from a kernel's array spares "
     "that"},
    {"matrix indices", happens_once},
    {"matrix product pattern", happens_once},
    {"COO", happens_once},
    {"exchange indices", "keep the scatter or the index set from step to step, so that this happens once"},
    {"MatSOR", "give both Vecs the type cudamanaged, and the matrix a whole diagonal with no zero"},
    {"MatInvert", "use pbjacobi or vpbjacobi, with blocks that are regular and have at most 64 rows"},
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
    {"MatGetRow",
     "the program reads rows on the host, or a MatAXPY() of different patterns does. Keep one pattern, or use "
     "MatCUDAManagedGetCSR()"},
    {"MatMult", use_our_vecs},
    {"MatResidual", use_our_vecs},
    {"MatSolve", use_our_vecs},
    {"matrix product", "use AB, AtB or PtAP, with both factors of type aijcudamanaged"},
    {"factorisation",
     "it is small, or its package runs on the host. Large ones go to cuDSS, and jacobi, ilu, sor and fusedamg run on "
     "the GPU"},
    {"symbolic factorisation", use_other_preconditioner},
    {"numeric factorisation", use_other_preconditioner},
    {"in-place factorisation", "do without -pc_factor_in_place"},
    {"VecGetArray",
     "work on the array in a kernel, through VecCUDAManagedGetArray(). If the call is PETSc's, "
     "-log_view shows the part that has no GPU form"},
    {"kept pointers", "the program has a pointer to this array, so each result is copied back. Work on it in a kernel"},
    {"VecRestoreArray", "work on the array in a kernel, through VecCUDAManagedGetArray()"},
    {"VecSetValues", "assemble on the GPU with VecSetPreallocationCOO() and VecSetValuesCOO()"},
    {"VecGetValues", "gather the entries with one VecScatter"},
    {"VecSetRandom", "fill the Vec once, or use -random_type curand"},
    {"KSPSolve",
     "the host writes the right-hand side or reads the solution, so they are copied. Work on them in kernels"},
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

constexpr Counters::Count cost_of_a_call = 1000;

/// The bus and a CPU core take about as long for a byte, and a call takes about as long as a kilobyte.
Counters::Count total_of(const Costs::Cost& cost) {
  return cost_of_a_call * cost.host_calls + cost.host_bytes + cost.moved_bytes;
}

struct Item {
  std::string_view cause;
  Costs::Cost cost;
  const char* remedy;
};

std::vector<Item> costliest_first(const Counters& counted, const Costs& of_gamg) {
  Costs all;
  all.add(counted);
  for (const auto& [cause, part] : of_gamg.by_cause) {
    for (const auto member : {&Costs::Cost::host_calls, &Costs::Cost::host_bytes, &Costs::Cost::moved_bytes}) {
      all.by_cause[cause].*member -= part.*member;
      all.by_cause[set_up_of_gamg].*member += part.*member;
    }
  }
  const bool remakes_patterns = all.remade_patterns > of_gamg.remade_patterns + 1;
  std::vector<Item> items;
  for (const auto& [cause, cost] : all.by_cause) {
    const char* const remedy = remedy_for(cause, cost.host_calls > 0);
    if (remedy && total_of(cost) >= cost_of_a_call && (remedy != happens_once || remakes_patterns))
      items.push_back({cause, cost, remedy});
  }
  std::stable_sort(items.begin(), items.end(),
                   [](const Item& a, const Item& b) { return total_of(a.cost) > total_of(b.cost); });
  return items;
}

}  // namespace

void Costs::add(const Counters& counted, int sign) {
  const auto factor = static_cast<Counters::Count>(sign);
  for (const auto& [cause, calls] : counted.host_operations) by_cause[cause].host_calls += factor * calls;
  for (const auto& [cause, bytes] : counted.host_bytes) by_cause[cause].host_bytes += factor * bytes;
  for (const Counters::ByName* moved : {&counted.bytes_moved_by, &counted.paged.by_cause, &counted.in_place.by_cause}) {
    for (const auto& [cause, bytes] : *moved) by_cause[cause].moved_bytes += factor * bytes;
  }
  remade_patterns += factor * counted.remade_patterns;
}

std::string advise(const Counters& counted, const std::set<std::string>& more, const Costs& of_gamg) {
  constexpr std::size_t most = 3;
  const std::vector<Item> costs = costliest_first(counted, of_gamg);
  std::ostringstream out;
  out << "  advice:"
      << (costs.empty() && counted.narrow_levels.empty() && more.empty()
              ? " none, since little that could be avoided ran on the host or was copied"
              : "")
      << "\n";
  for (std::size_t k = 0; k < std::min(most, costs.size()); ++k) {
    const auto& [cause, cost, remedy] = costs[k];
    out << "    " << k + 1 << ". " << cause << " (" << cost.host_calls << " calls on the host, " << cost.moved_bytes
        << " bytes moved): " << remedy << "\n";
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
