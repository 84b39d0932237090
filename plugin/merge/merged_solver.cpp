#include "merge/merged_solver.hpp"
#include <numeric>
#include "direct/finding_cudss.hpp"
#include "exec/sharing.hpp"
#include "intrusions/hidden_settings.hpp"
#include "ksp/method.hpp"
#include "ksp/system.hpp"
#include "pc/known_code.hpp"
#include "petsc/logging.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

constexpr const char* attached_as = "cudamanaged_merged_solver";
constexpr const char* applied_as = "cudamanaged_merged_preconditioner";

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

bool MergedSolver::was_whole(KSP ksp) {
  const MergedSolver* const solver = attached<MergedSolver>(ksp, attached_as);
  return solver && solver->was_whole_;
}

void MergedSolver::reset(KSP ksp) {
  const MergedSolver* const old = attached<MergedSolver>(ksp, attached_as);
  if (!old) return;
  auto fresh = std::make_unique<MergedSolver>(ksp);
  fresh->latest_iterations_ = old->latest_iterations_;
  attach(ksp, attached_as, std::move(fresh));
}

void MergedSolver::read(bool with_matrix) {
  const EventLog log("MergedRead", KSP_CLASSID);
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

double MergedSolver::seconds_saved(double iterations) const {
  // A pattern that has been seen before is likely to stay, and its cost is soon forgotten.
  const double once =
      now_.pattern != supplied_.pattern && (patterns_change_ || !latest_iterations_) ? estimate_.new_patterns : 0;
  return (is_whole_ ? estimate_.saved_whole(iterations) : estimate_.saved_by_preconditioner(iterations)) -
         estimate_.new_values - once;
}

bool MergedSolver::pays(double iterations, double so_far) const {
  const double saved = seconds_saved(iterations) - so_far * estimate_.one_iteration_on_cpu();
  const double to_start = seconds_to_start_gpu(*group_, ksp_->pc->pmat->rmap->N) +
                          (now_.pattern != supplied_.pattern ? estimate_.reordering : 0);
  return saved > 0 && saved + group_->start.likely_savings() >= to_start;
}

bool MergedSolver::is_likely_to_pay() const {
  if (merge_request() == MergeRequest::always || estimate_.is_on_gpu) return true;
  return pays(only_preconditions(ksp_) ? 1
              : latest_iterations_     ? *latest_iterations_
                                       : std::min<double>(estimate_.likely_iterations(), ksp_->max_it));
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
  if (is_known && !is_likely_to_pay()) return {Way::on_cpu, "it would not pay"};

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
  estimate_ = Estimate::of(*described_, *group_, pc->pmat->rmap->n);
  if (!is_likely_to_pay())
    return {Way::on_cpu,
            is_split ? why_not_whole_ + ", and the preconditioner alone would not pay" : "it would not pay"};
  return {is_split ? Way::preconditioner_only : Way::whole, why_not_whole_};
}

void MergedSolver::start_gpu() {
  const EventLog log("MergedStart", KSP_CLASSID);
  group_->on_leader([] {
    if (context().device->platform.platform_class == Platform::Class::host && merge_request() != MergeRequest::always)
      throw Refusal{"there is no GPU"};
  });
  group_->agree();
  group_->start.is_done = true;
}

void MergedSolver::supply() {
  if (const std::string why_not = estimate_.reordering > 0 ? ready_cudss(*group_) : ""; !why_not.empty())
    throw Refusal{why_not};
  if (estimate_.reordering > 0) described_->expect_long_build();
  start_gpu();
  const EventLog log("MergedSupply", KSP_CLASSID);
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

bool MergedSolver::attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Refusal& refusal) {
    refusal_ = refusal.reason;
    stand_in_.reset();
  } catch (const Error& error) {
    if (error.failure() != Failure::out_of_memory) throw;
    refusal_ = "the system is too large for the GPU";
    stand_in_.reset();
    vectors_.reset();
    described_ = std::make_unique<Described>();
  }
  refused_ = now_.values;
  supplied_ = {};
  return false;
}

void MergedSolver::solve_whole(PetscInt first_to_monitor) {
  const EventLog log("MergedSolve", KSP_CLASSID);
  (stand_in_ ? *stand_in_ : stand_in_.emplace(group_, *described_)).solve(ksp_, vectors_.value(), first_to_monitor);
  if (Method::is_fused(ksp_)) Method::of(ksp_).note_merged_solve("merged, and solved by the ranks' leader");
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
  const auto on_leader = [&] {
    self.vectors_.value().apply("PCApply", described.binder(described.preconditioner), x, y, described.uses());
  };
  if (!is_as_read || self.refused_ == self.now_.values || !self.attempt(on_leader))
    return call(self.own_apply_(pc, x, y));
  PetscReal norm = 0;
  if (described.preconditioner.tree.may_fail()) call(VecNorm(y, NORM_1, &norm));
  if (PetscIsInfOrNanReal(norm)) pc->failedreason = PC_SUBPC_ERROR;
}

PetscErrorCode MergedSolver::solve_with_merged_preconditioner(Solve own) {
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

PetscErrorCode MergedSolver::solve_on_cpu_at_first(Solve own, Verdict& verdict) {
  const auto breaks_off = [&](double so_far, double in_all) {
    return refused_ != now_.values && pays(in_all, so_far) && attempt([&] { supply(); });
  };
  std::optional<FirstIterations> first;
  PetscErrorCode code = guard("KSPSolve", [&] { first.emplace(ksp_, breaks_off); });
  if (code == PETSC_SUCCESS) code = own(ksp_);
  if (code != PETSC_SUCCESS || !first || first->broken_off_at() == 0) return code;
  code = guard("KSPSolve", [&] {
    first->rewind();
    verdict = attempt([&] { solve_whole(first->broken_off_at() + 1); }) ? Verdict{Way::whole}
                                                                        : Verdict{Way::on_cpu, refusal_};
  });
  return code == PETSC_SUCCESS && verdict.way == Way::on_cpu ? own(ksp_) : code;
}

// The ranks' own method is outside the guards, so that an exception from a user's callback reaches the user.
PetscErrorCode MergedSolver::solve(Solve own, bool is_inner, Verdict& verdict) {
  PetscErrorCode code = guard("KSPSolve", [&] {
    verdict = choose(is_inner);
    const auto begin = [&] {
      supply();
      if (is_whole_) solve_whole(0);
    };
    if (verdict.way != Way::on_cpu && !attempt(begin)) verdict = {Way::on_cpu, refusal_};
  });
  if (code != PETSC_SUCCESS) return code;
  const bool might_pay = verdict.way == Way::on_cpu && could_merge_ && refused_ != now_.values;
  if (might_pay && is_whole_ && FirstIterations::can_watch(ksp_)) {
    code = solve_on_cpu_at_first(own, verdict);
  } else if (verdict.way != Way::whole || !is_whole_) {
    code = verdict.way == Way::on_cpu ? own(ksp_) : solve_with_merged_preconditioner(own);
  }
  latest_iterations_ = ksp_->its;
  was_whole_ = is_whole_ && verdict.way == Way::whole;
  if (might_pay && verdict.way == Way::on_cpu) group_->start.forgo(seconds_saved(ksp_->its));
  return code;
}

}  // namespace cudamanaged
