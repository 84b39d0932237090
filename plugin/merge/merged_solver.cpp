#include "merge/merged_solver.hpp"
#include <numeric>
#include "intrusions/hidden_settings.hpp"
#include "ksp/method.hpp"
#include "ksp/system.hpp"
#include "pc/known_code.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

constexpr const char* attached_as = "cudamanaged_merged_solver";
constexpr const char* applied_as = "cudamanaged_merged_preconditioner";

// What it adds to a program to open and close a context, and to do so with a head start.
constexpr double seconds_to_start = 0.8;
constexpr double seconds_to_start_ahead = 0.15;

bool only_preconditions(KSP ksp) { return (has_type(ksp, KSPPREONLY) || has_type(ksp, KSPNONE)) && ksp->guess_zero; }

auto& apply_entry(KSP ksp) { return ksp->transpose_solve ? ksp->pc->ops->applytranspose : ksp->pc->ops->apply; }

/// The text of the first rank that has one.
std::string first_text(MPI_Comm comm, const std::string& own) {
  int first = own.empty() ? size_of(comm) : rank_in(comm);
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  if (first == size_of(comm)) return "";
  std::array<char, 256> text{};
  own.copy(text.data(), text.size() - 1);
  call_mpi(MPI_Bcast(text.data(), text.size(), MPI_CHAR, first, comm));
  return text.data();
}

bool is_equal_on_all_ranks(MPI_Comm comm, Hash own) {
  std::array<Hash, 2> bits{own, ~own};
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, bits.data(), 2, MPI_UINT64_T, MPI_BOR, comm));
  return (bits[0] & bits[1]) == 0;
}

}  // namespace

MergedSolver& MergedSolver::of(KSP ksp) {
  if (!attached<MergedSolver>(ksp, attached_as)) attach(ksp, attached_as, std::make_unique<MergedSolver>(ksp));
  return *attached<MergedSolver>(ksp, attached_as);
}

void MergedSolver::forget(KSP ksp) { call(PetscObjectCompose(object(ksp), attached_as, nullptr)); }

void MergedSolver::read(bool with_matrix) {
  Described& described = *described_;
  const auto set_parts = [&](const Reader& reader) {
    if (!with_matrix) return void(described.preconditioner = reader.preconditioner(ksp_->pc, ksp_->transpose_solve));
    read_system(reader, ksp_, described);
    if (described.removal.tree)
      described.preconditioner =
          Node(node::Chain{described.preconditioner.tree, std::exchange(described.removal, {}).tree});
  };
  described.read(set_parts, group_.get());
  MPI_Comm comm = comm_of(ksp_);
  for (Described::Part* part : {&described.matrix, &described.preconditioner})
    part->obstacle = first_text(comm, part->obstacle);
  const Hash method = mix(described.matrix ? described.matrix.tree.method() : 0,
                          described.preconditioner ? described.preconditioner.tree.method() : 0,
                          Supplier::sharing_in(described.trees()));
  if (!is_equal_on_all_ranks(comm, method)) described.preconditioner.obstacle = "the ranks' solvers differ";
}

double MergedSolver::seconds_saved(bool is_whole, double iterations) const {
  // A pattern that has been seen before is likely to stay, and its cost is soon forgotten.
  const double once =
      now_.pattern != supplied_.pattern && (patterns_change_ || !latest_iterations_) ? estimate_.new_patterns : 0;
  return (is_whole ? estimate_.saved_whole(iterations) : estimate_.saved_by_preconditioner(iterations)) -
         estimate_.new_values - once;
}

bool MergedSolver::pays(bool is_whole) {
  if (merge_request() == MergeRequest::always || has_type(ksp_->pc, PCFUSEDAMG)) return true;
  const double iterations = only_preconditions(ksp_) ? 1
                            : latest_iterations_     ? *latest_iterations_
                                                     : std::min<double>(estimate_.likely_iterations(), ksp_->max_it);
  const double saved = seconds_saved(is_whole, iterations);
  const bool is_ahead = ksp_->pc->pmat->rmap->N >= rows_to_start_ahead(size_of(comm_of(ksp_)));
  const double to_start = group_->has_started ? 0 : is_ahead ? seconds_to_start_ahead : seconds_to_start;
  return saved > 0 && saved + group_->seconds_forgone >= to_start;
}

MergedSolver::Verdict MergedSolver::choose(bool is_inner) {
  PC pc = ksp_->pc;
  if (!group_->works()) return {Way::on_cpu, "the ranks cannot share memory"};
  // Object numbers differ from rank to rank, but they change together.
  const Hash solver = mix(std::hash<std::string_view>()(object(pc)->type_name), id_of(pc), ksp_->transpose_solve);
  now_.pattern = mix(solver, id_of(pc->mat), id_of(pc->pmat), pc->mat->nonzerostate, pc->pmat->nonzerostate);
  now_.values = mix(now_.pattern, state_number(pc->mat), petsc_version::state_at_set_up(pc));
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &now_, 2, MPI_UINT64_T, MPI_SUM, comm_of(ksp_)));
  if (now_.values == refused_) return {Way::on_cpu, refusal_};

  const bool is_known = now_.values == estimated_.values && merge_request() != MergeRequest::always;
  if (is_known) patterns_change_ = false;
  if (is_known && !could_merge_) return {Way::on_cpu, obstacle_};
  if (is_known && !pays(is_whole_)) return {Way::on_cpu, "it would not pay"};

  could_merge_ = false;
  const bool has_method = !only_preconditions(ksp_);
  why_not_whole_ = has_method ? first_text(comm_of(ksp_), StandIn::why_not_for(ksp_)) : "";
  is_whole_ = has_method && why_not_whole_.empty();
  read(is_whole_);
  if (is_whole_ && !described_->matrix) why_not_whole_ = described_->matrix.obstacle;
  if (is_whole_ && !described_->matrix) read(is_whole_ = false);
  const bool is_new_pattern = std::exchange(estimated_, now_).pattern != now_.pattern;
  patterns_change_ = is_new_pattern && latest_iterations_.has_value();
  obstacle_ = described_->preconditioner.obstacle;
  const bool is_split = has_method && !is_whole_;
  const bool is_flexible = has_type(ksp_, KSPFGMRES) || has_type(ksp_, KSPFUSEDFGMRES);
  if (obstacle_.empty() && is_split &&
      (is_inner || !apply_entry(ksp_) || ksp_->pc_side == PC_SYMMETRIC || pc->ops->applyBA ||
       (has_type(ksp_, KSPRICHARDSON) && pc->ops->applyrichardson) || (is_flexible && modifies_preconditioner(ksp_))))
    obstacle_ = why_not_whole_;
  if (!obstacle_.empty()) return {Way::on_cpu, obstacle_};
  could_merge_ = true;
  estimate_ = Estimate::of(*described_, comm_of(ksp_), pc->pmat->rmap->n);
  if (!pays(is_whole_))
    return {Way::on_cpu,
            is_split ? why_not_whole_ + ", and the preconditioner alone would not pay" : "it would not pay"};
  return {is_split ? Way::preconditioner_only : Way::whole, why_not_whole_};
}

void MergedSolver::supply() {
  group_->on_leader([] {
    if (context().device->platform.platform_class == Platform::Class::host && merge_request() != MergeRequest::always)
      throw Refusal{"there is no GPU"};
  });
  group_->agree();
  group_->has_started = true;
  const PetscLayout layout = ksp_->pc->pmat->rmap;  // NOLINT(misc-misplaced-const)
  const Hash shares = std::accumulate(layout->range, layout->range + size_of(comm_of(ksp_)) + 1, Hash{0},
                                      [](Hash so_far, PetscInt start) { return mix(so_far, start); });
  if (std::exchange(layout_, shares) != shares || !vectors_) vectors_.emplace(group_, layout->n);
  described_->supply(*group_, vectors_->rows());
  for (const Described::Part* part : described_->parts()) {
    if (!part->obstacle.empty()) throw Refusal{part->obstacle};
  }
  supplied_ = now_;
}

MergedSolver::Verdict MergedSolver::begin(bool is_inner) {
  has_solved_ = false;
  Verdict verdict = choose(is_inner);
  if (verdict.way == Way::on_cpu) return verdict;
  try {
    supply();
    if (!is_whole_) return verdict;
    (stand_in_ ? *stand_in_ : stand_in_.emplace(group_, *described_)).solve(ksp_, vectors_.value());
    has_solved_ = true;
    if (Method::is_fused(ksp_)) Method::of(ksp_).note_merged_solve("merged, and solved by the ranks' leader");
    return verdict;
  } catch (const Refusal& refusal) {
    refusal_ = refusal.reason;
  } catch (const Error& error) {
    if (error.failure() != Failure::out_of_memory) throw;
    refusal_ = "the system is too large for the GPU";
    stand_in_.reset();
    vectors_.reset();
    described_ = std::make_unique<Described>();
  }
  refused_ = now_.values;
  supplied_ = {};
  return {Way::on_cpu, refusal_};
}

void MergedSolver::apply_preconditioner(PC pc, Vec x, Vec y) {
  MergedSolver& self = **attached<MergedSolver*>(pc, applied_as);
  Described& described = *self.described_;
  bool is_as_read = petsc_version::state_at_set_up(pc) == self.state_when_read_;
  if (may_call_program(self.ksp_)) {  // Which may have changed a setting.
    Sources sources;
    is_as_read = Reader{sources, self.group_.get()}.preconditioner(pc, self.ksp_->transpose_solve).method() ==
                     described.preconditioner.tree.method() &&
                 is_as_read;
    is_as_read = on_all_ranks(comm_of(pc), is_as_read);
  }
  if (!is_as_read) return call(self.own_apply_(pc, x, y));
  self.vectors_.value().apply("PCApply", described.binder(described.preconditioner), x, y, described.uses());
  PetscReal norm = 0;
  if (described.preconditioner.tree.may_fail()) call(VecNorm(y, NORM_1, &norm));
  if (PetscIsInfOrNanReal(norm)) pc->failedreason = PC_SUBPC_ERROR;
}

PetscErrorCode MergedSolver::solve_on_ranks(Solve own, Way way) {
  if (way == Way::on_cpu) return own(ksp_);
  const PetscErrorCode code =
      guard("KSPSolve", [&] { attach(ksp_->pc, applied_as, std::make_unique<MergedSolver*>(this)); });
  if (code != PETSC_SUCCESS) return code;
  state_when_read_ = petsc_version::state_at_set_up(ksp_->pc);
  auto* const slot = &apply_entry(ksp_);
  own_apply_ = std::exchange(*slot, entry<apply_preconditioner>);
  const auto restore = [this](decltype(slot) entry_in_use) {
    if (*entry_in_use == entry<apply_preconditioner>) *entry_in_use = own_apply_;
  };
  const std::unique_ptr<std::remove_pointer_t<decltype(slot)>, decltype(restore)> on_exit(slot, restore);
  return own(ksp_);
}

void MergedSolver::end(Way way) {
  latest_iterations_ = ksp_->its;
  if (way == Way::on_cpu && could_merge_) group_->seconds_forgone += std::max(0.0, seconds_saved(is_whole_, ksp_->its));
}

}  // namespace cudamanaged
