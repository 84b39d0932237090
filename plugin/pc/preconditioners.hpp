// A preconditioner is one file of this folder, its kernels, and one line of preconditioners.cpp.
#pragma once

#include "exec/recordable.hpp"

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// How a solver is about to apply its preconditioner.
struct Application {
  PC preconditioner;  ///< Set up.
  bool transposed;
  Vec in, out;  ///< Two Vecs that it could be applied to. Neither may be changed.
};

/// Returns null if this preconditioner cannot be recorded after all, as with some of its options.
using OfferRecordable = std::unique_ptr<Recordable>(const Application& application);

/// Null unless the preconditioner's type offers a recordable operator.
std::unique_ptr<Recordable> recordable_preconditioner(const Application& application);

/// A set-up may read a matrix unasked, so this suspends the putting off of waits if PCSetUp() has work to do.
void wait_if_set_up_is_due(PC pc, std::optional<PutOffWaits>& waits);
/// PCSetUp(), with that.
void set_up_preconditioner(PC pc);

/// Registers the plugin's own types of PC and of factorisation with PETSc.
void register_preconditioners();
/// Has PCMatApply() give all the columns of a dense matrix of ours to a recordable preconditioner at once.
void redirect_column_applications(Redirections& redirections);
/// Lets fieldsplit keep its `selfp` matrix, and refill it on the device.
void redirect_schur_approximation(Redirections& redirections);

}  // namespace cudamanaged
