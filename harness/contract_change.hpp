#pragma once

#include <string>

#include "core/contract.hpp"

namespace ulpgate {

// The fields that differ from the default, as --contract spells them; empty if none does.
std::string contract_text(const Contract& contract);

// Both are such texts. Gives the fields in which `now` may admit an error that `before` does not,
// as in "operands=tf32 (was stored)", or nothing. Throws InputError for a bad text.
std::string loosened_fields(const std::string& before, const std::string& now);

}  // namespace ulpgate
