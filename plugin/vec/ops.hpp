// Each family of Vec operations fills in its part of the table.
#pragma once

#include <petsc/private/vecimpl.h>

namespace cudamanaged {

void set_arithmetic_ops(_VecOps& ops);
void set_reduction_ops(_VecOps& ops, bool parallel);
void set_access_ops(_VecOps& ops);
void set_placement_ops(_VecOps& ops);
void set_entry_ops(_VecOps& ops);
void set_coo_ops(_VecOps& ops);
void set_subvector_ops(_VecOps& ops);

}  // namespace cudamanaged
