#include <sys/utsname.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "findings.hpp"

namespace check {
namespace {

using Facts = std::vector<std::pair<const char*, std::string>>;

const char* name_of(Outcome outcome) { return std::array{"not run", "pass", "FAIL"}[static_cast<int>(outcome)]; }
const char* name_of(Verdict verdict) { return std::array{"pass", "fail", "no GPU"}[static_cast<int>(verdict)]; }

Facts describe_machine(const std::vector<Findings>& all) {
  const auto known = [&](Text Findings::* field) {
    const auto found = std::find_if(all.begin(), all.end(), [&](const Findings& each) { return (each.*field)[0]; });
    return found == all.end() ? "unknown" : ((*found).*field).data();
  };
  utsname system{};
  uname(&system);
  return {{"plugin", CUDAMANAGED_VERSION},
          {"gpu", verdict_on(all) == Verdict::no_gpu ? all.back().no_gpu.data() : known(&Findings::gpu)},
          {"driver", known(&Findings::driver)},
          {"platform", known(&Findings::platform_class)},
          {"default", known(&Findings::chosen)},
          {"petsc", known(&Findings::petsc)},
          {"cudss", known(&Findings::cudss)},
          {"system", std::string(system.sysname) + " " + system.release + " " + system.machine}};
}

/// The first kind that passed and iterates at least half as fast as the fastest. Empty if none passed.
std::string recommended_options(const std::vector<Findings>& all) {
  double best = INFINITY;
  for (const Findings& each : all) {
    if (each.passed()) best = std::min(best, each.iteration_microseconds);
  }
  for (const Findings& each : all) {
    if (each.passed() && each.iteration_microseconds <= 2 * best)
      return std::string("-vec_type cudamanaged -mat_type aijcudamanaged -cudamanaged_memory ") + each.kind;
  }
  return "";
}

auto json_string(std::string text) {
  std::replace_if(text.begin(), text.end(), [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
  std::ostringstream out;
  out << std::quoted(text);
  return out.str();
}

}  // namespace

Verdict verdict_on(const std::vector<Findings>& all) {
  if (all.back().no_gpu[0]) return Verdict::no_gpu;
  return std::any_of(all.begin(), all.end(), [](const Findings& each) { return each.failed(); }) ? Verdict::fail
                                                                                                 : Verdict::pass;
}

std::string as_text(const std::vector<Findings>& all) {
  const Verdict verdict = verdict_on(all);
  std::ostringstream out;
  out << std::left << std::fixed << std::setprecision(0) << "\nFor a bug report, paste this block:\n\n```\n";
  for (const auto& [name, fact] : describe_machine(all)) out << std::setw(10) << name << fact << "\n";
  for (const Findings& each : all) {
    if (verdict == Verdict::no_gpu) break;
    out << "\n" << std::setw(10) << each.kind;
    for (std::size_t k = 0; k < check_names.size(); ++k)
      out << (k > 0 ? ", " : "") << check_names[k] << ": " << name_of(each.outcomes[k]);
    out << "\n" << std::setw(10) << "" << each.unsupported.data() << each.problem.data();
    if (each.passed()) {
      out << "AXPY " << each.axpy_gigabytes_per_second << " GB/s, CG iteration at 64^3 " << each.iteration_microseconds
          << " us, host read of 1M new entries " << each.host_visit_microseconds << " us";
    }
    out << "\n";
  }
  out << "```\n\nVerdict: " << name_of(verdict) << (verdict == Verdict::no_gpu ? ", so nothing was checked\n" : "\n");
  if (const std::string options = recommended_options(all); !options.empty()) out << "Recommended: " << options << "\n";
  return out.str();
}

std::string as_json(const std::vector<Findings>& all) {
  std::ostringstream out;
  out << "{\n";
  for (const auto& [name, fact] : describe_machine(all)) out << "  \"" << name << "\": " << json_string(fact) << ",\n";
  out << "  \"memory\": {";
  for (const Findings& each : all) {
    out << (&each == all.data() ? "" : ",") << "\n    \"" << each.kind << "\": {";
    for (std::size_t k = 0; k < check_names.size(); ++k)
      out << json_string(check_names[k]) << ": " << json_string(name_of(each.outcomes[k])) << ", ";
    if (each.passed()) {
      out << "\"axpy_gb_per_s\": " << each.axpy_gigabytes_per_second
          << ", \"cg_iteration_us\": " << each.iteration_microseconds
          << ", \"host_read_us\": " << each.host_visit_microseconds << ", ";
    }
    out << "\"problem\": " << json_string(std::string(each.unsupported.data()) + each.problem.data()) << "}";
  }
  out << "\n  },\n  \"verdict\": " << json_string(name_of(verdict_on(all)))
      << ",\n  \"recommended\": " << json_string(recommended_options(all)) << "\n}\n";
  return out.str();
}

}  // namespace check
