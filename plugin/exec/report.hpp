#pragma once

#include <string>

namespace cudamanaged {

struct Context;

/// The text of -cudamanaged_view. The context is null if no object of our types was made.
std::string describe_run(const Context* context, int rank);

/// With `on_every_rank` this is collective, and the first rank prints all the texts in order.
void print_report(const std::string& text, bool on_every_rank);

}  // namespace cudamanaged
