#include "petsc/options.hpp"

#include <array>
#include <vector>

#include "petsc/errors.hpp"

namespace cudamanaged {
namespace {

constexpr const char* the_switch = "-cudamanaged";
constexpr const char* min_rows = "-cudamanaged_min_rows";
constexpr const char* merge_ranks = "-cudamanaged_merge_ranks";
constexpr const char* methods = "-cudamanaged_methods";
constexpr std::array method_names{"same", "fastest"};
constexpr std::array merge_names{"auto", "always", "never"};
/// Below this, a CPU core ends an iteration before the GPU's launches do.
constexpr PetscInt64 default_min_rows_a_rank = 10'000;

/// Choices are in the order of the enumeration. PETSc's error for any other value lists them.
template <class Enum, std::size_t N>
PetscErrorCode choose(PetscOptionItems PetscOptionsObject, const char* name, const char* help,
                      const std::array<const char*, N>& choices, Enum* value) {
  auto chosen = static_cast<PetscInt>(*value);
  PetscFunctionBegin;
  PetscCall(PetscOptionsEList(name, help, nullptr, choices.data(), N, choices[chosen], &chosen, nullptr));
  *value = static_cast<Enum>(chosen);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode flag(PetscOptionItems PetscOptionsObject, const char* name, const char* help, bool* value) {
  PetscBool chosen = PETSC_FALSE;
  PetscFunctionBegin;
  PetscCall(PetscOptionsBool(name, help, nullptr, chosen, &chosen, nullptr));
  *value = chosen;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode read_into(Options* options) {
  PetscInt pool_mebibytes = PETSC_DECIDE;
  PetscInt rows = PETSC_DECIDE;
  bool is_on = false;
  int method = 0;
  std::array<char, PETSC_MAX_PATH_LEN> cudss{};
  MergeRequest merging = MergeRequest::automatic;
  constexpr PetscInt most_mebibytes = PetscInt{1} << 30;

  PetscFunctionBegin;
  PetscOptionsBegin(PETSC_COMM_WORLD, nullptr, "Options of the cudamanaged Vec and Mat types", nullptr);
  PetscCall(
      flag(PetscOptionsObject, the_switch, "Give every Vec, Mat and DM these types, and fuse the solvers", &is_on));
  PetscCall(PetscOptionsBoundedInt(min_rows, "Smaller objects stay PETSc's; -1 is 10000 for each rank", nullptr, rows,
                                   &rows, nullptr, PETSC_DECIDE));
  PetscCall(choose(PetscOptionsObject, merge_ranks, "Whether ranks that share a GPU solve from one of them",
                   merge_names, &merging));
  PetscCall(choose(PetscOptionsObject, methods, "Whether fusedamg may replace gamg, BoomerAMG and ml", method_names,
                   &method));
  PetscCall(choose(PetscOptionsObject, "-cudamanaged_memory", "Kind of memory for arrays",
                   std::array{"auto", "managed", "pinned", "device", "mirrored"}, &options->memory));
  PetscCall(choose(PetscOptionsObject, "-cudamanaged_backend", "Where kernels run", std::array{"auto", "cuda", "host"},
                   &options->backend));
  PetscCall(choose(PetscOptionsObject, "-cudamanaged_spmv", "Kernel for matrix-vector products",
                   std::array{"auto", "pieces", "offsets16", "csr", "cusparse"}, &options->spmv));
  PetscCall(PetscOptionsString("-cudamanaged_cudss", "The file or folder of cuDSS, or none", nullptr, "", cudss.data(),
                               cudss.size(), nullptr));
  options->cudss = cudss.data();
  PetscCall(PetscOptionsRangeInt("-cudamanaged_pool_limit", "MiB of a GPU kept for reuse; -1 is an eighth", nullptr,
                                 pool_mebibytes, &pool_mebibytes, nullptr, PETSC_DECIDE, most_mebibytes));
  PetscCall(flag(PetscOptionsObject, "-cudamanaged_sync_device", "Wait for all streams before using a lent array",
                 &options->device.sync_device));
  PetscCall(flag(PetscOptionsObject, "-cudamanaged_check_lent_arrays",
                 "Look for lent arrays that were freed, or changed without notice (slow)",
                 &options->check_lent_arrays));
  PetscCall(flag(PetscOptionsObject, "-cudamanaged_verify",
                 "Repeat each kernel on the host, and stop if they differ (slow)", &options->device.verify));
  PetscCall(flag(PetscOptionsObject, "-cudamanaged_view", "Report at exit what ran where", &options->view));
  PetscOptionsEnd();
  if (pool_mebibytes >= 0) options->device.pool_limit = static_cast<std::size_t>(pool_mebibytes) << 20;
  PetscFunctionReturn(PETSC_SUCCESS);
}

struct SwitchSettings {
  PetscBool is_on = PETSC_FALSE;
  PetscInt least_rows = PETSC_DECIDE;
  PetscInt merging = 0, method = 0;
};

bool is_disabled = false;

/// For each database that a push has covered. Never destroyed, since objects may be made while the program exits.
std::vector<SwitchSettings>& covered() {
  static auto& all = *new std::vector<SwitchSettings>;
  return all;
}

SwitchSettings inherited() { return covered().empty() ? SwitchSettings() : covered().back(); }

PetscBool read_switch() {
  PetscBool is_on = inherited().is_on;
  call(PetscOptionsGetBool(nullptr, nullptr, the_switch, &is_on, nullptr));
  return is_on;
}

PetscInt read_least_rows() {
  PetscInt rows = inherited().least_rows;
  call(PetscOptionsGetInt(nullptr, nullptr, min_rows, &rows, nullptr));
  return rows;
}

PetscInt read_merging() {
  PetscInt merging = inherited().merging;
  call(PetscOptionsGetEList(nullptr, nullptr, merge_ranks, merge_names.data(), merge_names.size(), &merging, nullptr));
  return merging;
}

PetscInt read_method() {
  PetscInt method = inherited().method;
  call(PetscOptionsGetEList(nullptr, nullptr, methods, method_names.data(), method_names.size(), &method, nullptr));
  return method;
}

}  // namespace

bool may_change_method() { return read_method() != 0 && switch_is_on(); }

void mark_options_used(PetscOptions options, const std::string& start) {
  PetscInt count = 0;
  char** names = nullptr;
  char** values = nullptr;
  call(PetscOptionsLeftGet(options, &count, &names, &values));
  const std::vector<std::string> unused(names, names + count);
  call(PetscOptionsLeftRestore(options, &count, &names, &values));
  for (const std::string& name : unused) {
    PetscBool is_set = PETSC_FALSE;
    if (name.rfind(start, 0) == 0) call(PetscOptionsHasName(options, nullptr, ("-" + name).c_str(), &is_set));
  }
}

MergeRequest merge_request() {
  const auto asked = static_cast<MergeRequest>(read_merging());
  return asked == MergeRequest::automatic && read_least_rows() == 0 ? MergeRequest::always : asked;
}

// The linear solver server needs its arrays in memory that ranks share. Only its first rank counts as active.
bool switch_is_on() { return read_switch() && !PCMPIServerActive && !PCMPIServerInSolve && !is_disabled; }

void disable_switch() { is_disabled = true; }

std::int64_t switch_min_rows(int ranks) {
  const PetscInt rows = read_least_rows();
  return rows < 0 ? default_min_rows_a_rank * ranks : rows;
}

bool has_given_min_rows() { return read_least_rows() >= 0; }

void push_options(PetscOptions options) {
  const SwitchSettings now{read_switch(), read_least_rows(), read_merging(), read_method()};
  call(PetscOptionsPush(options));
  covered().push_back(now);
}

void pop_options() {
  call(PetscOptionsPop());
  if (!covered().empty()) covered().pop_back();
}

Options read_options() {
  Options options;
  call(read_into(&options));
  return options;
}

}  // namespace cudamanaged
