#include "intrusions/object_layout.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <petsc/private/sfimpl.h>
#include <petsc/private/vecimpl.h>

#include <algorithm>
#include <array>

#include "intrusions/allocation_watch.hpp"
#include "intrusions/self_test.hpp"
#include "petsc/callers.hpp"

namespace cudamanaged {
namespace {

template <class Ops>
using Table = std::array<const void*, sizeof(Ops) / sizeof(void*)>;

template <class Ops>
Table<Ops> as_table(const Ops& ops) {
  static_assert(sizeof(Table<Ops>) == sizeof(Ops));
  Table<Ops> table{};
  std::memcpy(table.data(), &ops, sizeof(ops));
  return table;
}

/// PETSc changes entries too, but never to a public function, or to one that belongs in another entry.
template <class Ops>
void restore_replaced(Ops& ops, const Ops& before, const Ops& parents) {
  const Table<Ops> chosen = as_table(before);
  const Table<Ops> usual = as_table(parents);
  Table<Ops> table = as_table(ops);
  for (std::size_t k = 0; k < table.size(); ++k) {
    if (!chosen[k] || chosen[k] == usual[k] || chosen[k] == table[k]) continue;
    const bool is_misplaced = std::find(usual.begin(), usual.end(), chosen[k]) != usual.end();
    if (any_is_programs(&chosen[k], 1) || is_misplaced || is_petsc_interface(chosen[k])) table[k] = chosen[k];
  }
  std::memcpy(&ops, table.data(), sizeof(table));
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
  const Table<_MatOps> old_entries = as_table(from);
  const Table<_MatOps> new_entries = as_table(to);
  Table<_MatOps> table = as_table(ops);
  for (std::size_t k = 0; k < table.size(); ++k) {
    if (table[k] == old_entries[k]) table[k] = new_entries[k];
  }
  std::memcpy(&ops, table.data(), sizeof(table));
}

void restore_replaced_ops(_MatOps& ops, const _MatOps& before, const _MatOps& parents) {
  restore_replaced(ops, before, parents);
}

void restore_replaced_ops(_VecOps& ops, const _VecOps& before) { restore_replaced(ops, before, {}); }

bool has_programs_op(const _MatOps& ops) {
  _MatOps working = ops;
  working.view = working.load = nullptr;
  const Table<_MatOps> table = as_table(working);
  return any_is_programs(table.data(), table.size());
}

bool has_programs_op(const _VecOps& ops) {
  _VecOps working = ops;
  working.view = working.load = nullptr;
  const Table<_VecOps> table = as_table(working);
  return any_is_programs(table.data(), table.size());
}

bool has_all_ops(const _VecOps& ops, const _VecOps& wanted) {
  const Table<_VecOps> table = as_table(ops);
  const Table<_VecOps> needed = as_table(wanted);
  return std::equal(table.begin(), table.end(), needed.begin(),
                    [](auto has, auto needs) { return !needs || has == needs; });
}

}  // namespace cudamanaged
