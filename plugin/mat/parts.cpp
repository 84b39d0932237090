#include "mat/parts.hpp"

#include <algorithm>

#include "mat/type.hpp"
#include "mat/values.hpp"

namespace cudamanaged {

Parts::Parts(Mat whole) : mat(whole) {
  if (distribution_of(mat) == Distribution::parallel) {
    halo = &Halo::of(mat).catch_up();
    blocks_ = {&halo->near(), &halo->far()};
  } else {
    blocks_[0] = &Block::of(mat).catch_up();
  }
}

Side Parts::side_for_edits() const {
  const bool users = std::any_of(
      begin(), end(), [](Block* block) { return block->values_on_heap() && !petsc_owns_values(block->mat()); });
  return bound_to_host(mat) || HostWork::innermost() || users ? Side::host : Side::device;
}

bool Parts::has_whole_diagonal() const {
  const bool square = mat->rmap->rstart == mat->cmap->rstart && mat->rmap->n == mat->cmap->n;
  return on_all_ranks(comm_of(mat), square && near().has_whole_diagonal());
}

void Edit::finish(double flops, Then then) {
  Operation::finish(flops);
  for (Block* block : parts_) {
    block->publish(name());
    const bool raised = then == Then::assembles || (then == Then::raises_state && !parts_.halo);
    block->watch.expect(block->mat(), raised ? 1 : 0);
  }
  if (!parts_.halo) return;
  call(PetscObjectStateIncrease(object(parts_.mat)));
  parts_.halo->watch.expect(parts_.mat, then == Then::nothing ? 0 : 1);
}

}  // namespace cudamanaged
