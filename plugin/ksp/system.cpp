#include "ksp/system.hpp"
#include "mat/storage/parts.hpp"
#include "pc/known_code.hpp"

namespace cudamanaged {

constexpr const char* given_as = "cudamanaged_given_operators";

void read_system(const Reader& reader, KSP ksp, Described& described) {
  const bool transposed = ksp->transpose_solve;
  Mat matrix = ksp->pc->mat;
  described.matrix = reader.matrix(matrix, transposed);
  described.preconditioner = reader.preconditioner(ksp->pc, transposed);
  // PETSc removes the null space from a preconditioner's result, and only from one on the left.
  MatNullSpace space = transposed ? matrix->transnullsp : matrix->nullsp;
  if (space && ksp->pc_side == PC_LEFT) described.removal = reader.null_space(space, ksp->pc->mat);
}

static Described* given_operators(KSP ksp) {
  Described* const* const given = attached<Described*>(ksp, given_as);
  return given ? *given : nullptr;
}

void give_operators(KSP ksp, Described& described) { attach(ksp, given_as, std::make_unique<Described*>(&described)); }

System::System(KSP solver, Vec spare, Described& own)
    : ksp(solver),
      size(static_cast<std::size_t>(spare->map->n)),
      described_(given_operators(solver) ? *given_operators(solver) : own),
      parallel_(size_of(comm_of(solver)) > 1),
      has_device_vecs_(is_on_device(ksp->vec_sol) && is_on_device(ksp->vec_rhs) && is_on_device(spare)) {
  Described& described = described_;
  const auto read = [&](const Reader& reader) { read_system(reader, ksp, described); };
  if (&described == &own) has_device_vecs_ ? described.prepare(read, size) : described.read(read, nullptr);
  const std::optional<Vec> factors =
      described.removal.tree ? std::nullopt : described.diagonal(described.preconditioner);
  folds_preconditioner_ = factors.has_value();
  diagonal = factors.value_or(nullptr);
  why_on_host_ = find_obstacle();
}

std::string System::find_obstacle() const {
  if (parallel_) return several_ranks;
  if (!has_device_vecs_) return "a Vec is of another type, or on the host";
  for (const Described::Part* part : described_.parts()) {
    if (!part->obstacle.empty()) return part->obstacle;
    if (part->waits_for_device) return "each direct solve is checked";
  }
  if (context().options.device.verify) return "-cudamanaged_verify is set";
  if (ksp->numbermonitors > 0) return "there is a monitor";
  const bool has_usual_test = ksp->converged == KSPConvergedDefault || ksp->converged == KSPConvergedSkip;
  return has_usual_test ? "" : "there is a custom convergence test";
}

bool System::fuses_product() const {
  if (held_ && columns_) return held_->rows.has_value();
  return has_device_vecs_ && described_.matrix && described_.matrix.takes_any_step;
}

Columns System::columns_of(Vec in, Vec out) const {
  Columns columns = columns_.value_or(Columns{});
  columns.x = held_->operation.array_of(in);
  columns.y = held_->operation.array_of(out);
  columns.gates = static_cast<Gate*>(held_->device_state);
  return columns;
}

void System::apply(const Operator& held, Vec in, Vec out) {
  const Columns columns = columns_of(in, out);
  columns_ ? held.apply_to_columns(columns) : held.apply(columns.gates, columns.x, columns.y);
  flops_ += held.flops;
}

void System::multiply(Vec in, Vec out) {
  if (!held_ && has_device_vecs_ && described_.matrix && !described_.own_matrix(described_.matrix))
    return described_.apply("MatMult", described_.matrix, in, out);
  if (!held_) return call(KSP_MatMult(ksp, ksp->pc->mat, in, out));
  if (!held_->rows) return apply(*held_->matrix, in, out);
  multiply_columns(in, out, Steered<AddToBase>{{{}, size, nullptr, held_->operation.array_of(out)}});
  flops_ += described_.matrix.flops;
}

void System::precondition(Vec in, Vec out) {
  if (held_) {
    apply(*held_->preconditioner, in, out);
    if (held_->removal) apply(*held_->removal, out, out);
    return;
  }
  // A monitor or a test of the user's may have changed the preconditioner since it was read.
  if (!has_device_vecs_ || !described_.preconditioner || has_users_observer(ksp))
    return call(KSP_PCApply(ksp, in, out));
  described_.apply("PCApply", described_.preconditioner, in, out);
  call(ksp->transpose_solve ? KSP_RemoveNullSpaceTranspose(ksp, out) : KSP_RemoveNullSpace(ksp, out));
}

void System::hold(const Uses& uses, const std::function<void()>& steps) {
  Uses all = described_.uses();
  all.insert(all.begin(), uses.begin(), uses.end());
  Operation operation("KSPSolve", all.data(), all.size(), Side::device);
  const auto release = [](std::optional<Held>* ending) { ending->reset(); };
  std::unique_ptr<std::optional<Held>, decltype(release)> on_exit(&held_, release);
  Held& held = held_.emplace(Held{operation});
  const Binding binding{operation, held.built_in, columns_ ? columns_->count : 1};
  held.matrix = described_.bind(described_.matrix, binding);
  if (!folds_preconditioner_) held.preconditioner = described_.bind(described_.preconditioner, binding);
  if (described_.removal) held.removal = described_.bind(described_.removal, binding);
  if (columns_) {
    if (Mat ours = described_.own_matrix(described_.matrix))
      held.rows =
          Parts(ours).diagonal().rows_for_columns(operation, described_.matrix.tree.as<node::Product>()->transposed);
  }
  steps();
  on_exit.reset();
  operation.finish(std::exchange(flops_, 0));
}

}  // namespace cudamanaged
