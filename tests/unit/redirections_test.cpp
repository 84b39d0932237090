// The table of redirected functions.
#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "intrusions/redirected_functions.hpp"

namespace {

using namespace cudamanaged;

TEST(RedirectedFunctions, AreEachNamedOnceAndFound) {
  std::set<std::string> seen;
  for (const RedirectedFunctions& row : redirected_functions) {
    std::istringstream names{std::string(row.names)};
    for (std::string name; names >> name;) {
      EXPECT_TRUE(seen.insert(name).second) << name;
      EXPECT_EQ(redirected_callers(name), row.callers) << name;
    }
  }
  EXPECT_EQ(redirected_callers("VecGet"), std::nullopt);
}

}  // namespace
