#include "mat/dense/operation.hpp"

#include <algorithm>

namespace cudamanaged {

Use use_of(const DenseUse& use) {
  const DenseArray& array = DenseArray::of(use.mat);
  if (use.access != Access::read) array.require_no_part_out();
  const bool has_gaps = array.shape().has_gaps();
  return {array.entries(), has_gaps && use.access == Access::write ? Access::update : use.access, false, true,
          has_gaps};
}

DenseOperation::Foreign::Foreign(const DenseUse& use) : use_(use) {
  call(use.access == Access::read ? MatDenseGetArrayRead(use.mat, const_cast<const PetscScalar**>(&array))
                                  : MatDenseGetArray(use.mat, &array));
}

DenseOperation::Foreign::~Foreign() {
  static_cast<void>(use_.access == Access::read
                        ? MatDenseRestoreArrayRead(use_.mat, const_cast<const PetscScalar**>(&array))
                        : MatDenseRestoreArray(use_.mat, &array));
}

DenseOperation::DenseOperation(const char* name, std::initializer_list<DenseUse> mats, Uses vecs,
                               std::optional<Side> side)
    : mats_(mats) {
  std::size_t operand = vecs.size();
  for (const DenseUse& use : mats) {
    if (is_our_dense(use.mat)) {
      vecs.push_back(use_of(use));
    } else {
      foreign_.emplace_back(use);
    }
    if (!side && (is_our_dense(use.mat) ? bound_to_host(local_rows(use.mat)) : use.access != Access::read))
      side = Side::host;
  }
  Operation& operation = operation_.emplace(name, vecs.data(), vecs.size(), side);
  auto foreign = foreign_.begin();
  for (const DenseUse& use : mats) {
    Panel& panel = panels_.emplace_back(Panel{shape_of(use.mat), nullptr});
    if (is_our_dense(use.mat)) {
      if (VecState::of(vecs[operand].vec).storage().buffer.one_address()) operation.writes_exposed_memory();
      panel.at = operation.array(operand++);
    } else {
      const Access access = use.access == Access::write && panel.has_gaps() ? Access::update : use.access;
      panel.at = operation.borrow_to_write(reinterpret_cast<Scalar*>(foreign++->array), panel.extent(), access);
    }
  }
}

void DenseOperation::finish(double flops) {
  operation_->finish(flops);
  for (const DenseUse& use : mats_) {
    if (use.access != Access::read) call(PetscObjectStateIncrease(object(use.mat)));
  }
}

void apply_to_columns(const char* name, const Prepare& prepare, Mat x, Mat y, Uses uses) {
  OwnedMat copy;
  if (x == y) call(MatDuplicate(x, MAT_COPY_VALUES, copy.out()));
  DenseOperation operation(name, {{copy ? copy.get() : x, Access::read}, {y, Access::write}}, std::move(uses),
                           Side::device);
  const Panel &in = operation[0], &out = operation[1];
  const std::size_t together = std::min(out.columns, columns_at_once(std::max(in.stride, out.stride)));
  BuiltIn unused;
  const OperatorPtr bound = prepare({*operation, unused, static_cast<int>(together)});
  for (std::size_t first = 0; first < out.columns && out.rows > 0; first += together) {
    bound->apply_to_columns({static_cast<int>(std::min(together, out.columns - first)), in.part(first, 1).at, in.stride,
                             out.part(first, 1).at, out.stride});
  }
  operation.finish(bound->flops * static_cast<double>(out.columns));
}

}  // namespace cudamanaged
