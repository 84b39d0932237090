#include "intrusions/object_layout.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <petsc/private/sfimpl.h>
#include <petsc/private/vecimpl.h>

#include <array>

#include "intrusions/allocation_watch.hpp"
#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

using Table = std::array<void (*)(), sizeof(_MatOps) / sizeof(void (*)())>;
static_assert(sizeof(Table) == sizeof(_MatOps));

Table as_table(const _MatOps& ops) {
  Table table{};
  std::memcpy(table.data(), &ops, sizeof(ops));
  return table;
}

template <class Struct>
bool has_our_size(PetscErrorCode (*create)(MPI_Comm, Struct**), PetscErrorCode (*destroy)(Struct**)) {
  Struct* probe = nullptr;
  const std::size_t bytes = size_allocated_for([&] {
    call(create(PETSC_COMM_SELF, &probe));
    return probe;
  });
  call(destroy(&probe));
  return bytes >= sizeof(Struct) && bytes < sizeof(Struct) + PETSC_MEMALIGN;
}

bool holds() {
  return has_our_size(VecCreate, VecDestroy) && has_our_size(MatCreate, MatDestroy) &&
         has_our_size(KSPCreate, KSPDestroy) && has_our_size(PCCreate, PCDestroy) &&
         has_our_size(PetscSFCreate, PetscSFDestroy);
}

SelfTest self_test("it has the debugging and GPU support that the plugin was built for", holds);

}  // namespace

void require_same_object_layout() { self_test.require(); }

void exchange_ops(_MatOps& ops, const _MatOps& from, const _MatOps& to) {
  const Table old_entries = as_table(from);
  const Table new_entries = as_table(to);
  Table table = as_table(ops);
  for (std::size_t k = 0; k < table.size(); ++k) {
    if (table[k] == old_entries[k]) table[k] = new_entries[k];
  }
  std::memcpy(&ops, table.data(), sizeof(table));
}

}  // namespace cudamanaged
