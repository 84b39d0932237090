// The direct solvers that cuDSS can take the place of, and what only they can do.
#pragma once

#include <petscmat.h>
#include <string>

namespace cudamanaged {

bool is_replaceable(Mat factor);
/// Empty unless the program uses what only the factor's own package has. Collective.
std::string why_package_must_run(Mat factor, const MatFactorInfo& info);
/// Whether the package fails for a matrix that is not positive definite, which a program may count on.
bool demands_positive(Mat factor, Mat mat);
/// Keeps -options_left from listing the options of a package that has not run.
void use_options_of_package(Mat factor);

}  // namespace cudamanaged
