// The life of our Mats: each is a seqaij or mpiaij matrix with some operations replaced.
#pragma once

#include "mat/ops.hpp"

namespace cudamanaged {

void register_mat_types();

bool is_ours(Mat mat);
Distribution distribution_of(Mat mat);

/// Makes a seqaij or mpiaij matrix ours, in place.
void take_over(Mat mat);
/// The same for the two blocks of an assembled parallel matrix, which PETSc often replaces with plain ones.
void take_over_blocks(Mat mat);
/// Makes one of ours plain AIJ again, in place. Its values stay in our memory until PETSc frees them.
void hand_back(Mat mat);

}  // namespace cudamanaged
