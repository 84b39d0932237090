#include "mat/ops/operators.hpp"

#include "kernels/vector/operator_steps.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"

namespace cudamanaged {
namespace {

class NullSpaceRemoval final : public Recordable {
 public:
  NullSpaceRemoval(MatNullSpace space, std::size_t size)
      : has_constant_(space->has_cnst),
        vectors_(space->vecs, space->vecs + space->n),
        directions_{size, static_cast<int>(space->n), {}} {}

  Uses uses() const override {
    Uses all(vectors_.size());
    std::transform(vectors_.begin(), vectors_.end(), all.begin(), reads);
    return all;
  }

  void bind(Operation& operation, BuiltIn& built_in) override {
    if (has_constant_) built_in.add(context().mailbox.handover());
    for (std::size_t k = 0; k < vectors_.size(); ++k)
      built_in.add(directions_.at.at[k] = operation.array_of(vectors_[k]));
  }

  // The constant goes first, as in PETSc.
  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    const std::size_t size = directions_.size;
    if (has_constant_) remove<1>(gate, {size, 1, {}}, static_cast<Real>(size), std::exchange(x, y), y);
    if (!vectors_.empty()) remove(gate, directions_, 1, std::exchange(x, y), y);
    if (x != y) launch_gated(gate, ScaleByDiagonal{{}, size, nullptr, x, y});
  }

  double flops() const override {
    return static_cast<double>(directions_.size * (4 * vectors_.size() + (has_constant_ ? 2 : 0)));
  }

 private:
  template <int Width>
  static void remove(Gate* gate, const null_space::Directions<Width>& directions, Real length_squared, const Scalar* x,
                     Scalar* y) {
    using namespace null_space;
    static_assert(2 * sizeof(Weights) <= Mailbox::max_partial_bytes);
    auto* const weights = static_cast<Weights*>(context().mailbox.handover());
    Scalar* const totals = weights[1].at;
    launch_gated(gate, Measure<Width>{{}, directions, x}, totals);
    launch_for_each(
        context().device->queue,
        Conclude<Weights, Weigh>{{}, 1, {directions.vectors, length_squared}, weights, totals, max_vectors, gate});
    launch_gated(gate, Remove<Width>{{}, directions, weights, x, y});
  }

  bool has_constant_;
  std::vector<Vec> vectors_;
  null_space::Directions<null_space::max_vectors> directions_;
};

}  // namespace

std::optional<MatrixOperator> MatrixOperator::of(Mat mat, bool transposed) {
  if (!is_ours(mat) || bound_to_host(mat) || !mat->assembled || size_of(comm_of(mat)) > 1) return std::nullopt;
  if (has_replaced_ops(mat) || has_replaced_part(mat)) return std::nullopt;
  SeqMatrix& matrix = Parts(mat).diagonal();
  Pattern& pattern = *matrix.pattern();
  const auto& planned = transposed ? pattern.transposed(matrix.csr()).pattern : pattern.planned(matrix.csr());
  if (!planned->plan().can_be_recorded()) return std::nullopt;
  return MatrixOperator(matrix, transposed);
}

DeviceMatrix<Scalar> MatrixOperator::on_device(Operation& operation) const {
  return matrix_->catch_up().multiplier(operation, transposed_);
}

void MatrixOperator::bind(Operation& operation, BuiltIn& built_in) {
  bound_ = on_device(operation);
  built_in.add(bound_->pattern().get(), bound_->values());
}

void MatrixOperator::apply(Gate* gate, const Scalar* x, Scalar* y) const {
  bound().pattern()->plan().multiply_gated(bound().values(), gate, x, y);
}

bool MatrixOperator::takes_any_step() const { return matrix_->block() == 1; }

RowsForColumns MatrixOperator::for_columns(Operation& operation) const {
  return matrix_->rows_for_columns(operation, transposed_).value();
}

double MatrixOperator::flops() const { return 2 * static_cast<double>(matrix_->entries()); }

std::unique_ptr<Recordable> null_space_removal(MatNullSpace space, std::size_t size) {
  if (space->remove || space->n > null_space::max_vectors) return nullptr;
  return std::make_unique<NullSpaceRemoval>(space, size);
}

}  // namespace cudamanaged
