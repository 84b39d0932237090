#include "exec/solve_scope.hpp"

#include "petsc/logging.hpp"

namespace cudamanaged {

SolveScope::SolveScope() {
  if (!outermost_) outermost_ = this;
}

SolveScope::~SolveScope() {
  if (outermost_ == this) outermost_ = nullptr;
  while (!vectors_.empty() || !values_.empty()) {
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
  vectors_.push_back(state->view().storage);
  storage.change_copies([&] { storage.buffer.begin_shadow(); });
}

void SolveScope::shadow_values(const std::shared_ptr<Buffer>& values) {
  if (!outermost_ || !values->wants_shadow()) return;
  outermost_->values_.push_back(values);
  values->begin_shadow();
}

void SolveScope::end() {
  if (vectors_.empty() && values_.empty()) return;
  constexpr const char* reason = "KSPSolve";
  const TransferLog log(*context().device);
  while (!vectors_.empty()) {
    const std::shared_ptr<Storage> storage = std::move(vectors_.back());
    vectors_.pop_back();
    storage->change_copies([&] { storage->buffer.end_shadow(reason); });
  }
  while (!values_.empty()) {
    const std::shared_ptr<Buffer> values = std::move(values_.back());
    values_.pop_back();
    values->end_shadow(reason);
  }
}

}  // namespace cudamanaged
