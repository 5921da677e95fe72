#include "cli/gate/contract_update.hpp"

namespace ulpgate {

void ContractUpdate::observe(const CaseName& name, const std::string& contract) {
  seen_[{name.backend, name.contract_word()}].insert(contract);
}

ContractUpdate::Changes ContractUpdate::changes(const KnownFailures& known) const {
  Changes changes;
  for (const auto& [key, contracts] : seen_) {
    const auto& [backend, option] = key;
    const CaseName scope{backend, option.empty() ? Words() : Words{option}};
    const std::vector<const KnownContract*> stated = known.contracts_for(scope);
    const bool has_own_lines = !stated.empty() && stated.front()->scope.contract_word() == option;
    bool is_loosened = false;
    for (const std::string& contract : contracts) {
      const std::string fields = known.loosened(scope, contract);
      if (fields.empty()) continue;
      is_loosened = true;
      changes.loosened.insert(fields);
    }
    if (has_own_lines && !is_loosened) continue;
    for (const KnownContract* old : stated) {
      if (has_own_lines) changes.removed_lines.push_back(old->line);
    }
    for (const std::string& contract : contracts) changes.added.push_back({contract, scope});
  }
  return changes;
}

}  // namespace ulpgate
