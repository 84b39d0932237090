#include "gather/led_vectors.hpp"
#include <numeric>
#include "vec/type.hpp"

namespace cudamanaged {

LedVectors::LedVectors(std::shared_ptr<Group> group, PetscInt own_rows)
    : group_(std::move(group)),
      counts_(group_->all_gather(static_cast<std::size_t>(own_rows))),
      rows_(std::accumulate(counts_.begin(), counts_.end(), std::size_t{0})) {
  for (OwnedVec* vec : {&b, &x}) {
    View view;  // A leader that has no room must say so before the others wait for it.
    group_->on_leader([&] { view.storage = std::make_shared<Storage>(rows_); });
    group_->agree();
    group_->on_leader([&] {
      *vec = create_vec(group_->leaders(), 1, static_cast<PetscInt>(rows_), PETSC_DETERMINE,
                        [&](std::size_t) { return view; });
    });
  }
  group_->agree();
}

void LedVectors::apply(const char* name, const Prepare& prepare, Vec in, Vec out, const Uses& uses) const {
  call(VecSetErrorIfLocked(out, 3));
  send(in, b);
  if (group_->is_one_of_several()) group_->agree();
  group_->on_leader([&] { apply_once(name, prepare, b, x, uses); });
  receive(x, out);
  group_->agree();
}

}  // namespace cudamanaged
