#include "ksp/systems.hpp"

#include <utility>

#include "vec/type.hpp"

namespace cudamanaged {

Systems::Systems(KSP solver, Workspace& workspace, bool has_parents_vectors)
    : ksp(solver),
      workspace_(workspace),
      parents_vectors_(has_parents_vectors ? ksp->nwork : 0),
      own_b_(ksp->vec_rhs),
      own_x_(ksp->vec_sol) {
  ksp->its = 0;
}

Systems::Systems(KSP solver, Workspace& workspace, Mat b, Mat x, std::size_t first_column, int count)
    : ksp(solver),
      workspace_(workspace),
      columns_(count, {ksp->guess_zero}),
      b_(&DenseArray::of(b)),
      x_(&DenseArray::of(x)),
      first_column_(first_column),
      b_column_(create_column_vec(b)),
      x_column_(create_column_vec(x)),
      own_b_(ksp->vec_rhs),
      own_x_(ksp->vec_sol) {
  select(all);
}

Systems::~Systems() {
  if (selected_ != all) swap_with_ksp(columns_[selected_]);
  ksp->vec_rhs = own_b_;
  ksp->vec_sol = own_x_;
}

Vec Systems::work(std::size_t number) {
  if (number < parents_vectors_) return ksp->work[number];
  number -= parents_vectors_;
  std::vector<OwnedVec>& vectors = workspace_.vectors;
  if (!are_columns()) {
    while (vectors.size() <= number) {
      OwnedVec made;
      call(VecDuplicate(ksp->vec_sol, made.out()));
      vectors.push_back(std::move(made));
    }
    return vectors[number];
  }
  const std::size_t stride = stride_for(workspace_.rows);
  const auto size = static_cast<PetscInt>(stride * workspace_.width);
  while (vectors.size() <= number) {
    workspace_.columns.resize(vectors.size());
    workspace_.columns.push_back(create_vec(comm_of(ksp), PetscAbsInt(x_column_->map->bs), x_column_->map->n,
                                            x_column_->map->N, [](std::size_t) { return View(); }));
    vectors.push_back(create_vec(comm_of(ksp), 1, size, size, View::zeros));
  }
  if (selected_ == all) return vectors[number];
  show_column(workspace_.columns[number], VecState::of(vectors[number]).slice(stride * selected_));
  return workspace_.columns[number];
}

int Systems::first_iterating() const {
  for (int k = 0; k < count(); ++k) {
    if (is_iterating(k)) return k;
  }
  return -1;
}

void Systems::swap_with_ksp(Column& column) const {
  std::swap(ksp->guess_zero, column.guess_zero);
  std::swap(ksp->reason, column.reason);
  std::swap(ksp->its, column.its);
  std::swap(ksp->rnorm, column.rnorm);
  std::swap(ksp->rnorm0, column.rnorm0);
  std::swap(ksp->ttol, column.ttol);
}

void Systems::select(int system) {
  if (!are_columns()) return;
  if (selected_ != all) swap_with_ksp(columns_[selected_]);
  selected_ = system;
  ksp->vec_rhs = system == all ? b_->entries() : b_column_.get();
  ksp->vec_sol = system == all ? x_->entries() : x_column_.get();
  if (system == all) return;
  swap_with_ksp(columns_[system]);
  show_column(b_column_, b_->from(0, first_column_ + system));
  show_column(x_column_, x_->from(0, first_column_ + system));
}

}  // namespace cudamanaged
