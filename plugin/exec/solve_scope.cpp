#include "exec/solve_scope.hpp"

#include "petsc/logging.hpp"

namespace cudamanaged {

SolveScope::SolveScope() {
  if (!outermost_) outermost_ = this;
}

SolveScope::~SolveScope() {
  if (outermost_ == this) outermost_ = nullptr;
  while (!is_over()) {
    try {
      end();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the error that brought us here is the one to report
    }
  }
}

void SolveScope::shadow(Vec vec) {
  const VecState* const state = vec ? VecState::find(vec) : nullptr;
  if (!state || !state->view().storage) return;
  Storage& storage = state->storage();
  if (!storage.buffer.wants_shadow() || state->wants_host()) return;
  if (storage.buffer.held() || storage.buffer.has_alias()) {
    return inform(vec, "The array stays across the bus in this solve, because it is out or another Vec stands on it");
  }
  vectors_.emplace_back(state->view().storage, &Buffer::end_shadow);
  storage.change_copies([&] { storage.buffer.begin_shadow(); });
}

void SolveScope::bring_to_device(Vec vec, bool is_constant) {
  const VecState* const state = VecState::find(vec);
  if (!state || !state->view().storage || bound_to_host(vec)) return;
  Storage& storage = state->storage();
  if (storage.buffer.can_count_as_kept()) {
    vectors_.emplace_back(state->view().storage, &Buffer::end_counting_as_kept);
    storage.change_copies([&] { storage.buffer.begin_counting_as_kept(); });
  }
  if (is_constant && storage.buffer.can_have_lease()) {
    vectors_.emplace_back(state->view().storage, &Buffer::end_lease);
    storage.change_copies([&] { storage.buffer.begin_lease(); });
  }
}

void SolveScope::shadow_values(const std::shared_ptr<Buffer>& values) {
  if (!outermost_ || !values->wants_shadow()) return;
  outermost_->values_.push_back(values);
  values->begin_shadow();
}

void SolveScope::end() {
  if (is_over()) return;
  constexpr const char* reason = "KSPSolve";
  const TransferLog log(*context().device);
  while (!vectors_.empty()) {
    const auto change = std::move(vectors_.back());
    vectors_.pop_back();
    change.first->change_copies([&] { (change.first->buffer.*change.second)(reason); });
  }
  while (!values_.empty()) {
    const std::shared_ptr<Buffer> values = std::move(values_.back());
    values_.pop_back();
    values->end_shadow(reason);
  }
}

}  // namespace cudamanaged
