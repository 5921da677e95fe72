#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/graph.hpp"

namespace ulpgate {

// A sticky option: --name=value holds until it is given again or --reset. `--name=` restores the
// default, and a list of values separated by commas gives one problem for each.
struct Option {
  std::string_view name;
  std::string_view default_value;
  std::string_view help;
  // Throws InputError for a malformed value, so that the error names the option's own line.
  // Unsupported is ignored here: `build` decides what is skipped.
  void (*check)(std::string_view value) = nullptr;
  bool is_list = true;
  std::string_view alias;
  bool takes_sweep = false;  // Its value may hold variables of --sweep
  std::string_view follows;  // An earlier option, whose value is this one's default
  std::string_view needs;    // An earlier option: at its default, this one has no effect
};

class Dice;
struct Driver;

// A descriptor, and one value for each option.
struct Problem {
  const Driver* driver = nullptr;
  std::vector<std::string> values;  // In the order of Driver::options
  std::string descriptor;           // Without its name, the `_n"..."` at its end

  // The value of one of the driver's options, which may be its default.
  const std::string& operator[](std::string_view option) const;
  bool is_default(std::string_view option) const;
  bool is_default_at(size_t index) const;
  void set(std::string_view option, std::string value);
};

// Turns problems into graphs. To add one, write a file that defines it and list it in drivers.cpp.
// The options that every driver has (--fill, --backend, --load...) are not its concern.
struct Driver {
  std::string_view name;  // "matmul", for --matmul
  std::string_view alias;
  std::string_view summary;
  std::string_view descriptor;  // Its form, for --help
  // If set, there are no bare descriptors: --<file_option>=FILE gives one. The file is looked up as
  // a batch file is, and Problem::descriptor is the path at which it was found.
  std::string_view file_option;
  std::string_view op;                     // Whose own fills --help lists
  std::vector<Option> options;             // In a list of problems, the last one varies fastest
  std::vector<std::string_view> examples;  // The arguments after the driver's name

  // Throws InputError (the caller adds file and line), or Unsupported to skip the problem. It runs
  // several times for each problem, in more than one process, and must give the same graph.
  Graph (*build)(const Problem& problem) = nullptr;

  // For hunt: the options and then the descriptor of a random, valid problem. A piece may hold
  // several words.
  std::vector<std::string> (*draw)(Dice& dice) = nullptr;
  // For --shrink: problems whose shapes are one step smaller than those of a valid one.
  std::vector<Problem> (*smaller)(const Problem& problem) = nullptr;

  // The option must exist.
  size_t index_of(std::string_view option) const;
};

const std::vector<const Driver*>& all_drivers();
// By name or alias; nullptr if there is none. It also finds those of benchdnn's drivers that
// ulpgate lacks, which have no `build`.
const Driver* find_driver(std::string_view name);

// The problem that has every option at its default.
Problem default_problem(const Driver& driver, std::string descriptor);

}  // namespace ulpgate
