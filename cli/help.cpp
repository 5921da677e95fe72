#include "cli/help.hpp"

#include <fmt/core.h>

#include "cli/command_line.hpp"
#include "cli/subcommand.hpp"
#include "drivers/driver.hpp"
#include "drivers/grammar/general_options.hpp"
#include "harness/case.hpp"

namespace ulpgate {
namespace {

std::string help_entry(std::string_view term, std::string_view text) {
  return fmt::format("  {:<31} {}\n", term, text);
}

std::string fills_help(std::string_view op) {
  std::string text = "\nFills, for --fill:\n";
  for (const FillHelp& fill : list_fills(op)) text += help_entry(fill.name, fill.summary);
  return text;
}

std::string example_line(const Driver& driver, std::string_view example) {
  return fmt::format("  ulpgate --{} {}\n", driver.name, example);
}

std::string driver_help(const Driver& driver) {
  std::string text =
      fmt::format("{}.\n\nUsage: ulpgate --{} [OPTIONS] {}...\n\nOptions, with their defaults:\n",
                  driver.summary, driver.name,
                  driver.file_option.empty() ? driver.descriptor
                                             : fmt::format("--{}=FILE", driver.file_option));
  for (const Option& option : driver.options) {
    if (option.help.empty()) continue;
    const std::string value = option.follows.empty() ? std::string(option.default_value)
                                                     : fmt::format("(as --{})", option.follows);
    text += help_entry(fmt::format("--{}={}", option.name, value), option.help);
  }
  text += fills_help(driver.op) + "\nExamples:\n";
  for (const std::string_view example : driver.examples) text += example_line(driver, example);
  return text + "\nulpgate --help lists the options that every driver has.\n";
}

std::string general_help() {
  std::string text =
      "Checks a kernel's results against fp64, within limits that follow from its contract.\n\n"
      "Usage: ulpgate --DRIVER [OPTIONS] DESCRIPTOR...\n"
      "       ulpgate [OPTIONS] --batch=FILE\n"
      "       ulpgate COMMAND [OPTIONS]\n\n"
      "Drivers (ulpgate --DRIVER --help gives options, fills and more examples):\n";
  for (const Driver* driver : all_drivers()) {
    text += help_entry(fmt::format("--{}", driver->name), driver->summary);
  }
  text += "\nCommands (ulpgate COMMAND --help gives options):\n";
  for (const Subcommand& command : all_subcommands()) {
    text += help_entry(command.name, command.summary);
  }
  text += "\nFor the problems after them, until --reset; a list with commas multiplies:\n";
  for (const GeneralOption& option : general_options()) {
    if (option.help.empty()) continue;
    text += help_entry(fmt::format("--{}={}", option.name, option.value_form), option.help);
  }
  text += help_entry("--batch=FILE", "Reads more arguments from a file, where # starts a comment");
  text += CommandLine::help() + "\nExamples:\n  ulpgate --batch=inputs/smoke\n";
  for (const Driver* driver : all_drivers()) text += example_line(*driver, driver->examples.at(0));
  return text +
         "\nExit status: 0 all well; 1 a case failed, was mistrusted or was not as the known "
         "failures say;\n"
         "2 bad usage or input; 3 nothing was checked.\n";
}

}  // namespace

std::string help_text(std::span<const std::string> arguments) {
  for (const std::string& word : arguments) {
    const Driver* driver =
        word.starts_with("--") ? find_driver(lowercase(word.substr(2))) : nullptr;
    if (driver != nullptr && driver->build != nullptr) return driver_help(*driver);
  }
  return general_help();
}

}  // namespace ulpgate
