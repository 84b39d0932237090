// PETSc's Jacobi preconditioner, and its identity, as recordable operators.
#include "intrusions/jacobi_diagonal.hpp"
#include "kernels/dense/panel.hpp"
#include "kernels/vector/operator_steps.hpp"
#include "pc/preconditioners.hpp"

namespace cudamanaged {
namespace {

class Scaling final : public Recordable {
 public:
  /// Null factors are all 1.
  Scaling(Vec factors, Vec like) : factors_(factors), size_(static_cast<std::size_t>(like->map->n)) {}

  Uses uses() const override { return {reads(factors_)}; }
  void bind(Operation& operation, BuiltIn& built_in) override { built_in.add(array_ = operation.array_of(factors_)); }
  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    launch_gated(gate, ScaleByDiagonal{{}, size_, array_, x, y});
  }
  void apply_to_columns(const Columns& columns) const override {
    const auto count = static_cast<std::size_t>(columns.count);
    CombinePanels scaling = CombinePanels::copy({{size_, count, columns.x_stride}, const_cast<Scalar*>(columns.x)},
                                                {{size_, count, columns.y_stride}, columns.y});
    scaling.left = array_;
    launch_for_each(context().device->queue, scaling);
  }
  double flops() const override { return factors_ ? static_cast<double>(size_) : 0; }
  std::optional<Vec> diagonal() const override { return factors_; }

 private:
  Vec factors_;
  std::size_t size_;
  const Scalar* array_ = nullptr;
};

}  // namespace

std::unique_ptr<Recordable> offer_identity(const Application& application) {
  return std::make_unique<Scaling>(nullptr, application.in);
}

std::unique_ptr<Recordable> offer_jacobi(const Application& application) {
  Vec factors = inverse_diagonal_of(application.preconditioner, application.in, application.out);
  return factors ? std::make_unique<Scaling>(factors, application.in) : nullptr;
}

}  // namespace cudamanaged
