#include "mat/storage/halo.hpp"

#include "mat/storage/identity.hpp"

namespace cudamanaged {

using Direction = Exchange::Direction;

Halo& Halo::catch_up() {
  call(MatMPIAIJGetSeqAIJ(mat_, &diagonal_, &off_diagonal_, &ghost_columns_));
  take_over_parts(mat_);
  fill.end();
  const bool changed = watch.changed(mat_);
  for (SeqMatrix* part : {&diagonal(), &off_diagonal()}) {
    if (changed) part->watch.assume_changed();  // Some parallel operations leave the parts' states alone.
    part->catch_up();
  }
  return *this;
}

Exchange& Halo::exchange() {
  // Whenever PETSc makes a new column map, every rank gets a new off-diagonal part.
  if (!exchange_ || id_of(off_diagonal_) != off_diagonal_id_) {
    exchange_.emplace(make_sf(mat_->cmap, off_diagonal_->cmap->n, ghost_columns_));
    off_diagonal_id_ = id_of(off_diagonal_);
  }
  return *exchange_;
}

const Scalar* Halo::fetch(Operation& operation, const Scalar* x, Scratch<Scalar>& room) {
  Scalar* const ghosts = room.on(context().device, operation.side(), off_diagonal().csr().columns);
  exchange().run(operation, Direction::to_copies, x, ghosts, Merge::insert);
  return ghosts;
}

void Halo::multiply(Operation& operation, const Scalar* x, const AddToBase& result, bool transposed) {
  Exchange& messages = exchange();
  const auto count = static_cast<std::size_t>(off_diagonal().csr().columns);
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

}  // namespace cudamanaged
