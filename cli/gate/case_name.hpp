#pragma once

#include <string>
#include <string_view>

#include "drivers/grammar/words.hpp"

namespace ulpgate {

// What tells a case from the others of its backend: the words of its repro, without --backend.
struct CaseName {
  std::string backend;  // Empty if the words named none
  Words words;

  static CaseName of_words(Words words);
  // Throws InputError for a quote that is left open.
  static CaseName of_repro(std::string_view repro);

  // Its --contract, or nothing.
  std::string contract_word() const;
  // The same for any order of the words.
  std::string key() const;
  // With --backend, if there is one.
  std::string text() const;
};

// "--dt=" of "--dt=f32". A driver is its own option, and a descriptor's is empty.
std::string_view option_of(std::string_view word);

}  // namespace ulpgate
