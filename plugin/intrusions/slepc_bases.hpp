#pragma once

namespace cudamanaged {

/// SLEPc's default kinds of basis refuse Vec types that they do not know. If SLEPc is in the process, makes them
/// give way to its `vecs` kind for ours.
void adapt_slepc_bases();

}  // namespace cudamanaged
