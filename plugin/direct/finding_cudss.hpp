#pragma once

#include <string>
#include "gather/group.hpp"

namespace cudamanaged {

/// Has the leader load cuDSS, and gives that the group's cores. Returns why it is not there, or nothing. Collective.
std::string ready_cudss(Group& group);

}  // namespace cudamanaged
