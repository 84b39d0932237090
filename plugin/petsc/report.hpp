#pragma once

#include <string>

namespace cudamanaged {

struct Context;

/// The text of -cudamanaged_view. The context is null if no object of our types was made.
std::string describe_run(const Context* context, int rank);

}  // namespace cudamanaged
