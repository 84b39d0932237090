// The preconditioners that the plugin sets up on the device, and what it adds to PETSc's own.
#pragma once

#include "exec/binding.hpp"

#include "intrusions/linker_tables.hpp"
#include "mat/storage/relaxation.hpp"

namespace cudamanaged {

// Each of these is null unless the set-up has left its result on the device. The object must outlive the operator.
Prepare prepared_factors(Mat factor, bool transposed);
Prepare prepared_point_blocks(PC pc, bool transposed);
Prepare prepared_fused_amg(PC pc, bool transposed);
/// Whether the first rank has all of a `fusedamg`. Its operator then takes the joined vectors.
bool has_led_multigrid(PC pc);

// These know nothing of a PC that was made before the plugin was loaded.
/// The Vec that Jacobi multiplies by. Collective.
Vec jacobi_factors(PC jacobi);
std::optional<SorSettings> sor_settings_of(PC pc);

/// A set-up may read a matrix unasked, so this suspends the putting off of waits if PCSetUp() has work to do.
void wait_if_set_up_is_due(PC pc, std::optional<PutOffWaits>& waits);
/// PCSetUp(), with that.
void set_up_preconditioner(PC pc);

void watch_gamg_set_ups(Redirections& redirections);

/// Registers the plugin's own types of PC and of factorisation with PETSc.
void register_preconditioners();
/// Lets fieldsplit keep its `selfp` matrix, and refill it on the device.
void redirect_schur_approximation(Redirections& redirections);

}  // namespace cudamanaged
