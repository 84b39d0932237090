// What the plugin keeps for each of its Vecs. PETSc's own `data` stays that of the parent type, seq or mpi.
#pragma once

#include <petsc/private/vecimpl.h>

#include <set>

#include "exec/context.hpp"
#include "exec/stock_bridge.hpp"
#include "intrusions/vec_header.hpp"
#include "memory/buffer.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

class CooPlan;
class Exchange;
class VecState;

/// An array, shared by a Vec and its slices, subvectors and local forms.
struct Storage {
  struct FreeWithPetsc {
    void operator()(void* memory) const { static_cast<void>(PetscFree(memory)); }
  };

  /// Uninitialised.
  explicit Storage(std::size_t size);
  Storage(const PetscScalar* borrowed, std::size_t size);
  struct Guarded {};
  /// Uninitialised, with a host copy that may be touched unasked.
  Storage(std::size_t size, Guarded);

  /// A checksum of a borrowed array's bytes, for -cudamanaged_check_lent_arrays.
  std::size_t checksum();
  /// Runs a change of the buffer's copies, and shows every user the new addresses.
  void change_copies(const std::function<void()>& change);

  std::unique_ptr<void, FreeWithPetsc> given;  ///< From VecReplaceArray().
  Buffer buffer;
  std::set<VecState*> users;
  std::set<Vec> may_cache_norms;      ///< The users that have been used since the array last changed.
  bool being_filled = false;          ///< The last use was VecSetValues(), with no assembly since.
  bool device_pointer_given = false;  ///< By an accessor.
  std::optional<std::size_t> last_checksum;
};

/// Where a Vec's entries are. A Vec made without an array has no storage.
struct View {
  std::shared_ptr<Storage> storage;
  std::size_t offset = 0;

  static View zeros(std::size_t size);
  /// The same for an array that host code may touch unasked. If it has two copies, the host's is guarded.
  static View guarded_zeros(std::size_t size);
  static View copy_of(const PetscScalar* values, std::size_t size, const char* reason);
  static View borrow(const PetscScalar* array, std::size_t size);
};

/// The part of a Vec that one of the parent's few-entry operations is about to touch.
struct Window {
  std::size_t first;
  std::size_t size;
  const char* reason;
  bool fills;
};

class VecState {
 public:
  /// The parent type's versions of the operations that we wrap.
  struct Parent {
    decltype(_VecOps::destroy) destroy;
    decltype(_VecOps::duplicate) duplicate;
    decltype(_VecOps::setvalues) setvalues;
    decltype(_VecOps::setvaluesblocked) setvaluesblocked;
    decltype(_VecOps::getvalues) getvalues;
    decltype(_VecOps::assemblyend) assemblyend;
    decltype(_VecOps::setfromoptions) setfromoptions;
  };

  /// Null for a Vec of another type. Names cannot tell: a ghosted Vec of ours may be called "mpi".
  static VecState* find(Vec vec);
  static VecState& of(Vec vec);
  static VecState& attach(Vec vec, const Parent& parent, View view);
  static void detach(Vec vec);

  VecState(Vec owner, const Parent& parent_ops) : vec(owner), parent(parent_ops) {}
  ~VecState();
  VecState(const VecState&) = delete;
  VecState& operator=(const VecState&) = delete;

  std::size_t size() const { return static_cast<std::size_t>(vec->map->n); }
  const View& view() const { return view_; }
  View slice(std::size_t offset) const { return {view_.storage, view_.offset + offset}; }
  /// The view's storage; an error if there is none.
  Storage& storage() const {
    require(view_.storage != nullptr, Failure::wrong_state, "The Vec has no array; give it one with VecPlaceArray()");
    return *view_.storage;
  }
  /// An error if there has been no preallocation.
  CooPlan& coo_plan() const;
  bool wants_host() const;
  /// The address that says whether two Vecs overlap: that of the original, where an array has two copies.
  const PetscScalar* start() const {
    return reinterpret_cast<const PetscScalar*>(storage().buffer.origin()) + view_.offset;
  }
  /// Null while there is no host copy.
  PetscScalar* host_address() const;

  void replace(View view);
  void place(View view);
  void reset();
  bool can_place() const;

  Visit visit(Side side, Access access, const char* reason) const;
  PetscScalar* acquire(const Visit& visit);
  void release(const Visit& visit);
  /// Shows PETSc and the stock types the array's addresses, and which are current.
  void publish();
  /// Drops the cached norms of the other Vecs on this storage.
  void note_change();
  /// The user has written to the array, or queued a write on the default stream.
  void note_write_through_kept_pointer();
  /// An error if the user holds the array from VecCUDAManagedGetArray() or its kin in a way that forbids `access`.
  void require_restored(Access access, const char* operation) const;

  Vec const vec;  // NOLINT(misc-misplaced-const): the handle is what never changes
  Parent parent;
  StockBridge stock;
  std::optional<Window> window;
  bool receiving_old_values = false;  ///< VecSetType() is about to hand over the values of the previous type.
  int device_pointers_out = 0;        ///< From the ...AndMemType() accessors.

  // Outstanding VecCUDAManagedGetArray*() calls.
  int reads_out = 0;
  std::optional<Access> write_out;
  Side side_out = Side::device;  ///< The host, where they gave a mirror.

  Vec local_form = nullptr;  ///< Null unless the Vec is ghosted.
  std::shared_ptr<CooPlan> coo;
  OwnedMat column_of;  ///< The dense matrix whose state rises when this Vec changes.

  // These members are set only in a Vec from VecGetSubVector().
  std::shared_ptr<Exchange> gathered_by;
  PetscObjectState state_when_taken = 0;

 private:
  void check_lent_array(const char* operation);

  View view_;
  std::optional<View> unplaced_;
};

}  // namespace cudamanaged
