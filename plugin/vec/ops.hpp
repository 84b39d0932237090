// Each family of Vec operations fills in its part of the table.
#pragma once

#include <petsc/private/vecimpl.h>

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

void set_arithmetic_ops(_VecOps& ops);
void set_reduction_ops(_VecOps& ops, bool parallel);
void set_access_ops(_VecOps& ops);
void set_placement_ops(_VecOps& ops);
void set_entry_ops(_VecOps& ops);
void set_coo_ops(_VecOps& ops);
void set_subvector_ops(_VecOps& ops);
void set_stride_ops(_VecOps& ops);
void set_error_norm_op(_VecOps& ops);

// These families have functions with no entry in the table.
void redirect_strides(Redirections& redirections);
void redirect_index_sets(Redirections& redirections);
void redirect_nest_scatters(Redirections& redirections);

}  // namespace cudamanaged
