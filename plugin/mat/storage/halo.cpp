#include "mat/storage/halo.hpp"

#include "mat/storage/identity.hpp"

namespace cudamanaged {

using Direction = Exchange::Direction;

Halo& Halo::catch_up() {
  const std::array<Mat, 2> parts = parts_of(mat_, &ghost_columns_);
  diagonal_ = parts[0];
  off_diagonal_ = parts[1];
  // Whenever PETSc makes a new column map, every rank gets a new off-diagonal part.
  if (id_of(off_diagonal_) != std::exchange(off_diagonal_id_, id_of(off_diagonal_))) {
    exchange_.reset();
    single_ghosts_.clear();
  }
  take_over_parts(mat_);
  fill.end();
  const bool changed = watch.changed(mat_);
  for (SeqMatrix* part : {&diagonal(), &off_diagonal()}) {
    if (changed) part->watch.assume_changed();  // Some parallel operations leave the parts' states alone.
    part->catch_up();
  }
  return *this;
}

const PetscInt* Halo::ghost_columns() {
  const PetscInt block = diagonal().block();
  if (block == 1) return ghost_columns_;
  for (auto k = static_cast<PetscInt>(single_ghosts_.size()); k < off_diagonal_->cmap->n; ++k)
    single_ghosts_.push_back(ghost_columns_[k / block] * block + k % block);
  return single_ghosts_.data();
}

Exchange& Halo::exchange() {
  if (!exchange_) exchange_.emplace(make_sf(mat_->cmap, off_diagonal_->cmap->n, ghost_columns()));
  return *exchange_;
}

const Scalar* Halo::fetch(Operation& operation, const Scalar* x, Scratch<Scalar>& room) {
  Scalar* const ghosts = room.on(context().device, operation.side(), off_diagonal_->cmap->n);
  exchange().run(operation, Direction::to_copies, x, ghosts, Merge::insert);
  return ghosts;
}

void Halo::multiply(Operation& operation, const Scalar* x, const AddToBase& result, bool transposed) {
  Exchange& messages = exchange();
  const auto count = static_cast<std::size_t>(off_diagonal_->cmap->n);
  Scalar* const remote = ghosts_.on(context().device, operation.side(), count);
  if (transposed) {
    off_diagonal().multiply(operation, x, {{}, count, nullptr, remote, result.sign}, true, false);
    messages.pack(operation, Direction::to_owners, remote);
    diagonal().multiply(operation, x, result, true, false);
    messages.send();
    messages.finish(operation, remote, result.y, Merge::add);
  } else {
    messages.pack(operation, Direction::to_copies, x);
    diagonal().multiply(operation, x, result, false, false);
    messages.send();
    messages.finish(operation, x, remote, Merge::insert);
    off_diagonal().multiply(operation, remote, {{}, result.size, result.y, result.y, result.sign}, false, true);
  }
}

void Halo::multiply(Operation& operation, const Panel& x, const Panel& y, bool transposed) {
  diagonal().multiply(operation, x, y, transposed);
  const auto count = static_cast<std::size_t>(off_diagonal_->cmap->n);
  for (std::size_t k = 0; k < y.columns; ++k) {
    const Scalar* const in = x.part(k, 1).at;
    Scalar* const out = y.part(k, 1).at;
    if (transposed) {
      Scalar* const remote = ghosts_.on(context().device, Side::device, count);
      off_diagonal().multiply(operation, in, {{}, count, nullptr, remote}, true, false);
      exchange().run(operation, Direction::to_owners, remote, out, Merge::add);
    } else {
      off_diagonal().multiply(operation, fetch(operation, in, ghosts_), {{}, y.rows, out, out}, false, false);
    }
  }
}

}  // namespace cudamanaged
