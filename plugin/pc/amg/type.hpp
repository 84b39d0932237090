#pragma once

#include <petscpc.h>

#include "petsccudamanaged.h"

namespace cudamanaged {

/// A `fusedamg` preconditioner's choices. A change takes effect at the next set-up, which then builds anew.
struct FusedAmgChoices {
  PetscReal threshold;
  PetscInt degree;
  PetscBool full_precision;
  PetscInt gather_rows;
  PCFusedAMGRebuild rebuild;
  PetscReal growth;
};

struct FusedAmgShape {
  PetscInt levels;
  PetscReal grid_complexity;
  PetscReal operator_complexity;
};

// Each of these is an error for a PC of another type.
FusedAmgChoices fused_amg_choices(PC pc);
/// An error, which changes nothing, if a choice is out of range.
void choose_for_fused_amg(PC pc, const FusedAmgChoices& choices);
/// An error before the set-up.
FusedAmgShape fused_amg_shape(PC pc);

}  // namespace cudamanaged
