#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cli/gate/known_failures.hpp"

namespace ulpgate {

// Brings the `contract:` lines of a known-failures file in line with results.
class ContractUpdate {
 public:
  struct Changes {
    std::vector<size_t> removed_lines;
    std::vector<KnownContract> added;
    std::set<std::string> loosened;  // The fields, in words
  };

  void observe(const CaseName& name, const std::string& contract);
  // Where a contract is looser than the file allows, those seen replace the ones that it states.
  Changes changes(const KnownFailures& known) const;

 private:
  // By backend and --contract.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> seen_;
};

}  // namespace ulpgate
