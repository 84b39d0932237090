#include "solver/operator.hpp"

#include "kernels/dense/panel.hpp"

namespace cudamanaged {
namespace {

class Launches final : public Operator {
 public:
  Launches(const Engine& to, std::size_t size, double work, std::function<void(const Columns&)> launches)
      : Operator(to, size, work), launches_(std::move(launches)) {}

  void apply(Gate* gate, const Scalar* x, Scalar* y) const override { launches_(Columns::one(gate, x, y)); }
  void apply_to_columns(const Columns& columns) const override { launches_(columns); }

 private:
  std::function<void(const Columns&)> launches_;
};

class Scaling final : public Operator {
 public:
  Scaling(const Engine& to, std::size_t size, const Scalar* factors)
      : Operator(to, size, factors ? static_cast<double>(size) : 0), factors_(factors) {}

  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    engine.run(gate, Combine{{{}, rows, y, {0, 0, 1}, nullptr, x, nullptr, factors_}});
  }
  void apply_to_columns(const Columns& columns) const override {
    const auto count = static_cast<std::size_t>(columns.count);
    CombinePanels scaling = CombinePanels::copy({{rows, count, columns.x_stride}, const_cast<Scalar*>(columns.x)},
                                                {{rows, count, columns.y_stride}, columns.y});
    scaling.left = factors_;
    launch_for_each(engine.device->queue, scaling);
  }
  std::optional<const Scalar*> diagonal() const override { return factors_; }

 private:
  const Scalar* factors_;
};

class MatrixProduct final : public Operator {
 public:
  MatrixProduct(const Engine& to, DeviceMatrix<Scalar> matrix, Scalar* room)
      : Operator(to, matrix.pattern()->plan().rows(), 2 * static_cast<double>(matrix.pattern()->entries())),
        matrix_(std::move(matrix)),
        plan_(matrix_.pattern()->plan()),
        room_(room) {}

  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    if (plan_.has_blocks()) return plan_.multiply_blocks(matrix_.values(), x, {{}, rows, nullptr, y}, gate);
    blend(gate, x, {{}, rows, y, {1}}, nullptr);
  }
  void blend(Gate* gate, const Scalar* v, const Blend& blend, Scalar* room) const override {
    if (plan_.has_blocks()) return Operator::blend(gate, v, blend, room);
    if (needs_room(plan_)) {
      matrix_.multiply(v, AddToBase{{}, rows, nullptr, room_});
      return engine.run(gate, Combine{blend, room_});
    }
    blend.is_plain() ? matrix_.multiply(v, Steered<PlainBlend>{{blend}, {}, gate})
                     : matrix_.multiply(v, Steered<Blend>{blend, {}, gate});
  }
  bool blends_in_passing() const override { return !plan_.has_blocks(); }
  const DeviceMatrix<Scalar>* matrix() const override { return plan_.takes_any_step() ? &matrix_ : nullptr; }

 private:
  DeviceMatrix<Scalar> matrix_;
  const SpmvPlan& plan_;
  Scalar* room_;
};

class Chained final : public Operator {
 public:
  Chained(OperatorPtr first, OperatorPtr second, Scalar* room)
      : Operator(first->engine, second->rows, first->flops + second->flops),
        first_(std::move(first)),
        second_(std::move(second)),
        room_(room) {}

  void apply(Gate* gate, const Scalar* x, Scalar* y) const override { improve(gate, x, nullptr, y); }
  void improve(Gate* gate, const Scalar* b, const Scalar* guess, Scalar* x) const override {
    Scalar* const between = room_ ? room_ : x;
    first_->apply(gate, b, between);
    second_->improve(gate, between, guess, x);
  }
  void apply_to_columns(const Columns& columns) const override {
    if (room_) return Operator::apply_to_columns(columns);
    first_->apply_to_columns(columns);
    for (int k = 0; k < columns.count; ++k) second_->apply(columns.gate(k), columns.only(k).y, columns.only(k).y);
  }

 private:
  OperatorPtr first_, second_;
  Scalar* room_;
};

}  // namespace

OperatorPtr operator_of(const Engine& engine, std::size_t rows, double flops,
                        std::function<void(const Columns&)> launches) {
  return std::make_shared<Launches>(engine, rows, flops, std::move(launches));
}

OperatorPtr scaling_by(const Engine& engine, std::size_t rows, const Scalar* factors) {
  return std::make_shared<Scaling>(engine, rows, factors);
}

OperatorPtr product_with(const Engine& engine, DeviceMatrix<Scalar> matrix, Scalar* room) {
  return std::make_shared<MatrixProduct>(engine, std::move(matrix), room);
}

OperatorPtr chain_of(OperatorPtr first, OperatorPtr second, Scalar* room) {
  return std::make_shared<Chained>(std::move(first), std::move(second), room);
}

}  // namespace cudamanaged
