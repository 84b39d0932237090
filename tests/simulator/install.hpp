#pragma once

#include "simulator/simulator.hpp"

namespace simulator {

/// Puts the simulator under the plugin if -sim_profile is set. Also what -dll_append calls.
void install_from_options();

/// The simulator that the plugin runs on, or null.
Simulator* current();

}  // namespace simulator
