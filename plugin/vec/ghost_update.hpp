#pragma once

#include <petsc/private/sfimpl.h>

#include "vec/exchange.hpp"

namespace cudamanaged {

/// Keeps VecGhostUpdateBegin() and End() on the device, in any build of PETSc.
///
/// They call VecScatterBegin() and End() on a private scatter, which asks the two Vecs for their arrays and then runs
/// its star forest. We know that request by where the answer is to be stored, hand out nothing that needs
/// moving, and run an Exchange in the forest's place. Host Vecs that share the scatter still get PETSc's.
class GhostUpdate {
 public:
  /// The one shared by a ghosted Vec and its duplicates. Collective.
  static std::shared_ptr<GhostUpdate> of(Vec global, Vec local);

  GhostUpdate(PetscSF scatter, PetscLayout owners, PetscInt count, const PetscInt* ghosts);
  ~GhostUpdate();
  GhostUpdate(const GhostUpdate&) = delete;
  GhostUpdate& operator=(const GhostUpdate&) = delete;

  /// Whether an array accessor was called by our scatter, given the address of its result.
  bool join(Vec vec, const void* result);
  bool leave(const void* result);

 private:
  template <Exchange::Direction direction>
  static void begin(PetscSF scatter, MPI_Datatype unit, PetscMemType from_type, const void* from, PetscMemType to_type,
                    void* to, MPI_Op op);
  template <Exchange::Direction direction>
  static void end(PetscSF scatter, MPI_Datatype unit, const void* from, void* to, MPI_Op op);

  Vec* slot_for(const void* result);

  PetscSF scatter_;
  _PetscSFOps original_;
  PetscInt owned_;
  Exchange exchange_;
  Vec from_ = nullptr;
  Vec to_ = nullptr;
};

}  // namespace cudamanaged
