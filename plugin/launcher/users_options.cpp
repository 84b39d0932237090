#include "launcher/users_options.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <vector>

namespace cudamanaged {
namespace {

using Words = std::vector<std::string>;

void split(const std::string& text, Words& words) {
  std::istringstream in(text);
  for (std::string word; in >> std::ws && in >> std::quoted(word, in.peek() == '\'' ? '\'' : '"');)
    words.push_back(word);
}

/// A pipe is left for PETSc, since it can be read only once.
Words words_in_file(const std::string& path) {
  Words words;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return words;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) split(line.substr(0, line.find('#')), words);
  return words;
}

bool names_file(const std::string& option) {
  return option == "-options_file" || option == "-options_file_yaml" || option == "options_file:" ||
         option == "options_file_yaml:";
}

std::string from_environment(const char* variable) {
  const char* const text = std::getenv(variable);
  return text ? text : "";
}

}  // namespace

std::set<std::string> words_of_users_options(char* const* command) {
  std::vector<Words> unread(2);
  for (; *command; ++command) unread[0].emplace_back(*command);
  for (const char* variable : {"PETSC_OPTIONS", "PETSC_OPTIONS_YAML"}) split(from_environment(variable), unread[1]);
  std::set<std::string> files{from_environment("HOME") + "/.petscrc", ".petscrc", "petscrc"};
  for (const std::string& file : files) unread.push_back(words_in_file(file));

  std::set<std::string> found;
  while (!unread.empty()) {
    const Words words = std::move(unread.back());
    unread.pop_back();
    std::string previous;
    for (const std::string& word : words) {
      const std::string file = word.substr(0, word.rfind(":yaml"));
      if (names_file(previous) && files.insert(file).second) unread.push_back(words_in_file(file));
      previous = word;
      std::transform(word.begin(), word.end(), previous.begin(), [](unsigned char c) { return std::tolower(c); });
      found.insert(previous);
    }
  }
  return found;
}

}  // namespace cudamanaged
