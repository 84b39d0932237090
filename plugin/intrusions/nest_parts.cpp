#include "intrusions/nest_parts.hpp"

#include <petsc/private/vecimpl.h>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

/// The first three words of the struct, of which the first is the number of parts.
constexpr std::size_t vecs_word = 1;
constexpr std::size_t indices_word = 2;

template <class Handle>
Handle* list_at(Vec nest, std::size_t word) {
  return static_cast<Handle**>(nest->data)[word];
}

bool holds() {
  const OwnedVec part = probe_vector();
  OwnedIS all;
  OwnedVec nest;
  call(ISCreateStride(PETSC_COMM_SELF, part->map->n, 0, 1, all.out()));
  Vec given = part;
  call(VecCreateNest(PETSC_COMM_SELF, 1, all.out(), &given, nest.out()));
  Vec* parts = nullptr;
  call(VecNestGetSubVecs(nest, nullptr, &parts));
  return list_at<Vec>(nest, vecs_word) == parts && list_at<IS>(nest, indices_word) &&
         list_at<IS>(nest, indices_word)[0] == all;
}

SelfTest self_test("a VecNest keeps its index sets right after its parts", holds);

}  // namespace

std::vector<NestPart> parts_of_nest(Vec nest) {
  self_test.require();
  PetscInt count = 0;
  call(VecNestGetSize(nest, &count));
  std::vector<NestPart> parts(count);
  for (PetscInt k = 0; k < count; ++k)
    parts[k] = {list_at<Vec>(nest, vecs_word)[k], list_at<IS>(nest, indices_word)[k]};
  return parts;
}

}  // namespace cudamanaged
