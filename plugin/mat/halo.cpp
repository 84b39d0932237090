#include "mat/halo.hpp"

#include "mat/type.hpp"

namespace cudamanaged {

Halo& Halo::of(Mat mat) {
  if (!mat->spptr) mat->spptr = new Halo;
  return *static_cast<Halo*>(mat->spptr);
}

void Halo::discard(Mat mat) { delete static_cast<Halo*>(std::exchange(mat->spptr, nullptr)); }

void Halo::catch_up(Mat mat) {
  const PetscInt* global_columns = nullptr;
  call(MatMPIAIJGetSeqAIJ(mat, &diagonal_, &off_diagonal_, &global_columns));
  take_over_blocks(mat);

  // Whenever PETSc makes a new column map, every rank gets a new off-diagonal block.
  PetscObjectId id = 0;
  call(PetscObjectGetId(object(off_diagonal_), &id));
  if (!exchange_ || id != off_diagonal_id_) {
    exchange_.emplace(mat->cmap, off_diagonal_->cmap->n, global_columns);
    off_diagonal_id_ = id;
  }
  // Some parallel operations write to the blocks without changing their states.
  if (const PetscObjectState state = state_number(mat); state != state_) {
    Block::of(diagonal_).note_new_values();
    Block::of(off_diagonal_).note_new_values();
    state_ = state;
  }
}

Scalar* Halo::ghosts(Side side) {
  const auto count = static_cast<std::size_t>(off_diagonal_->cmap->n);
  if (side == Side::host) {
    host_ghosts_.resize(count);
    return host_ghosts_.data();
  }
  if (device_ghosts_.size() != count) device_ghosts_ = {context().device, MemoryKind::device, count};
  return device_ghosts_.data();
}

std::size_t Halo::multiply(Mat mat, Operation& operation, const Product& product, bool transposed) {
  catch_up(mat);
  Block& near = Block::of(diagonal_);
  Block& far = Block::of(off_diagonal_);
  Scalar* const remote = ghosts(operation.side());
  if (transposed) {
    far.multiply(off_diagonal_, operation, {nullptr, product.x, nullptr, remote, product.sign}, true, false);
    exchange_->pack(operation, Exchange::Direction::to_owners, remote);
    near.multiply(diagonal_, operation, product, true, false);
    exchange_->send();
    exchange_->finish(operation, remote, product.y, Merge::add);
  } else {
    exchange_->pack(operation, Exchange::Direction::to_copies, product.x);
    near.multiply(diagonal_, operation, product, false, false);
    exchange_->send();
    exchange_->finish(operation, product.x, remote, Merge::insert);
    far.multiply(off_diagonal_, operation, {nullptr, remote, product.y, product.y, product.sign}, false, true);
  }
  return near.entries() + far.entries();
}

}  // namespace cudamanaged
