#include "mat/storage/parts.hpp"

#include <algorithm>

#include "intrusions/seqaij_fields.hpp"
#include "mat/storage/host_work.hpp"
#include "mat/storage/values.hpp"

namespace cudamanaged {

Parts::Parts(Mat whole) : mat(whole) {
  if (distribution_of(mat) == Distribution::parallel) {
    halo = &Halo::of(mat).catch_up();
    parts_ = {&halo->diagonal(), &halo->off_diagonal()};
  } else {
    parts_[0] = &SeqMatrix::of(mat).catch_up();
  }
}

Side Parts::side_for_edits() const {
  const bool is_kept = std::any_of(begin(), end(), [](SeqMatrix* part) { return part->has_kept_host_copy(); });
  return bound_to_host(mat) || HostWork::innermost() || is_kept ? Side::host : Side::device;
}

bool Parts::has_whole_diagonal() const {
  const bool square = mat->rmap->rstart == mat->cmap->rstart && mat->rmap->n == mat->cmap->n;
  return on_all_ranks(comm_of(mat), square && diagonal().has_whole_diagonal());
}

void Edit::finish(double flops, Then then) {
  Operation::finish(flops);
  for (SeqMatrix* part : parts_) {
    part->publish(name());
    const bool raised = then == Then::assembles || (then == Then::raises_state && !parts_.halo);
    part->watch.expect(part->mat(), raised ? 1 : 0);
  }
  if (!parts_.halo) return;
  call(PetscObjectStateIncrease(object(parts_.mat)));
  parts_.halo->watch.expect(parts_.mat, then == Then::nothing ? 0 : 1);
}

}  // namespace cudamanaged
