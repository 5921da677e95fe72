#include "drivers/grammar/reader.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/error.hpp"
#include "core/naming.hpp"
#include "drivers/grammar/words.hpp"
#include "harness/usage_error.hpp"

namespace ulpgate {
namespace {

// The entries of a list, with "" for the default.
std::vector<std::string> parse_list(const Option& option, const std::string& value) {
  std::vector<std::string> list = option.is_list ? split(value, ',') : std::vector{value};
  const std::string default_value = lowercase(option.default_value);
  for (std::string& entry : list) {
    if (lowercase(entry) == default_value) entry.clear();
    try {
      if (option.check != nullptr && !entry.empty()) option.check(entry);
    } catch (const Unsupported&) {
      continue;  // Each problem that has this value will be skipped.
    }
  }
  return list;
}

std::string option_names(const Driver& driver) {
  std::vector<std::string> names;
  for (const Option& option : driver.options) {
    if (!option.help.empty()) names.push_back(fmt::format("--{}", option.name));
  }
  return join(names, ", ");
}

std::string driver_names() {
  std::vector<std::string> names;
  for (const Driver* driver : all_drivers()) names.push_back(fmt::format("--{}", driver->name));
  return join(names, ", ");
}

class ArgumentReader {
 public:
  ArgumentReader(BatchTexts& texts, const std::function<void(const Selection&)>& visit)
      : texts_(texts), visit_(visit) {}

  void read(const std::string& word) {
    is_file_at_fault_ = false;
    check_printable(word);
    if (word.starts_with("-v")) return;  // benchdnn's verbosity
    if (!word.starts_with("--")) return read_descriptor(word);
    const size_t equals = word.find('=');
    const std::string name = lowercase(word.substr(0, equals).substr(2));
    if (equals == std::string::npos) return read_switch(name);
    const std::string value = word.substr(equals + 1);
    is_file_at_fault_ = name == "batch" || name == "load" ||
                        (now_.driver != nullptr && name == now_.driver->file_option);
    if (name == "batch") return read_batch(find_file(value, includers_).path);
    if (now_.driver != nullptr && name == now_.driver->file_option) return read_file_option(value);
    if (includers_.empty() && name == "backend") note_backend(word);
    if (includers_.empty() && name != "mode" && !is_ignored_option(name)) unused_option_ = word;
    naming("--" + name, [&] { set_option(name, value); });
  }

  void finish() {
    is_file_at_fault_ = false;
    if (unused_option_.empty()) return;
    throw InputError("no problem follows {}; an option holds for the problems after it",
                     unused_option_);
  }

  // Whether an error would be one of the command line's own, whatever the files hold.
  bool is_on_command_line() const { return includers_.empty() && !is_file_at_fault_; }

  // An exception leaves the two stacks as they were when it was thrown.
  std::string locate(std::string_view message) const {
    if (includers_.empty()) return std::string(message);
    std::string text = fmt::format("{}:{}: {}", includers_.back(), words_.back().line(), message);
    for (size_t level = includers_.size() - 1; level-- > 0;) {
      text += fmt::format("\n  included from {}:{}", includers_[level], words_[level].line());
    }
    return text;
  }

 private:
  void note_backend(const std::string& word) {
    if (!unused_backend_.empty() && unused_backend_ != word) {
      throw InputError("no problem follows {} before {} replaces it; for both, write --backend=A,B",
                       unused_backend_, word);
    }
    unused_backend_ = word;
  }

  void read_switch(const std::string& name) {
    if (name == "reset") {
      baseline_.kernels = {.global = now_.general.kernels.global};
      now_.general = baseline_;
    } else if (const Driver* driver = find_driver(name)) {
      if (now_.driver == nullptr && includers_.empty()) baseline_ = now_.general;
      now_.driver = driver;
    } else {
      throw InputError(
          "--{0} is no driver; the drivers are {1}, and an option takes the form --{0}=VALUE", name,
          driver_names());
    }
    now_.lists.assign(now_.driver == nullptr ? 0 : now_.driver->options.size(), {""});
  }

  void set_option(const std::string& name, const std::string& value) {
    if (const GeneralOption* option = find_general_option(name)) {
      option->set(now_.general, value, includers_);
      if (option->outlasts_reset && includers_.empty()) option->set(baseline_, value, includers_);
    } else if (!is_ignored_option(name)) {
      set_driver_option(name, value);
    }
  }

  void set_driver_option(const std::string& name, const std::string& value) {
    if (now_.driver == nullptr) {
      throw InputError("unknown option; a driver's own options come after its name");
    }
    if (now_.driver->build == nullptr) return;
    const std::vector<Option>& options = now_.driver->options;
    const auto option = std::ranges::find_if(options, [&](const Option& known) {
      return is_same_option(known.name, name) || (!name.empty() && known.alias == name);
    });
    if (option == options.end()) {
      throw InputError("unknown option; --{} has {}", now_.driver->name,
                       option_names(*now_.driver));
    }
    now_.lists[option - options.begin()] = parse_list(*option, value);
    for (size_t index = 0; index < options.size(); ++index) {
      if (options[index].follows == option->name) now_.lists[index] = {""};
    }
  }

  void read_descriptor(const std::string& word) {
    if (word.empty() || word.starts_with('-')) {
      throw InputError("expected --option=VALUE or a descriptor, got '{}'", word);
    }
    if (now_.driver == nullptr) {
      if (std::error_code error; std::filesystem::is_regular_file(word, error))
        throw InputError("'{0}' is a file; to run the cases in it, write --batch={0}", word);
      throw InputError("'{}' needs a driver before it: one of {}", word, driver_names());
    }
    if (!now_.driver->file_option.empty()) {
      throw InputError("expected --{}=FILE, got '{}'", now_.driver->file_option, word);
    }
    const size_t name = std::min(word.find('n', 1), word.size());
    std::string descriptor = word.substr(0, name);
    if (descriptor.ends_with('_')) descriptor.pop_back();
    visit(std::move(descriptor), name == word.size() ? "" : word.substr(name + 1));
  }

  void read_file_option(const std::string& name) {
    FoundFile file = find_file(name, includers_);
    visit(std::move(file.path), std::move(file.name));
  }

  void visit(std::string descriptor, std::string label) {
    now_.descriptor = std::move(descriptor);
    now_.label = std::move(label);
    unused_option_.clear();
    unused_backend_.clear();
    is_file_at_fault_ = is_file_at_fault_ || !now_.general.loads.empty();
    visit_(now_);
  }

  // A driver's options outlast the file, as benchdnn's option sets need. The general ones are lent
  // to it: its --reset keeps the caller's backend and fills, and its own choices end with it.
  void read_batch(const std::string& path) {
    check_nesting(path);
    words_.emplace_back(texts_.get(path));
    includers_.push_back(path);
    GeneralValues callers_baseline = std::exchange(baseline_, now_.general);
    while (const std::optional<std::string> word = words_.back().next()) read(*word);
    baseline_.kernels = now_.general.kernels;
    now_.general = std::exchange(baseline_, std::move(callers_baseline));
    includers_.pop_back();
    words_.pop_back();
    unused_option_.clear();
  }

  void check_nesting(const std::string& path) {
    for (const std::string& includer : includers_) {
      if (is_same_file(includer, path)) throw InputError("'{}' includes itself", path);
    }
    if (includers_.size() == max_batch_depth) {
      throw InputError("batch files nest too deeply: the limit is {} levels", max_batch_depth);
    }
    if (++batch_reads_ > max_batch_reads) {
      throw InputError("too many batch files: the limit is {} inclusions", max_batch_reads);
    }
  }

  BatchTexts& texts_;
  const std::function<void(const Selection&)>& visit_;
  Selection now_;
  GeneralValues baseline_;  // What --reset restores
  std::vector<std::string> includers_;
  std::vector<WordReader> words_;  // One for each includer
  size_t batch_reads_ = 0;
  bool is_file_at_fault_ = false;  // If the latest word proves to be bad
  std::string unused_option_;      // The command line's latest, until a problem follows it
  std::string unused_backend_;     // Likewise
};

}  // namespace

void read_arguments(std::span<const std::string> arguments, BatchTexts& texts,
                    const std::function<void(const Selection&)>& visit) {
  ArgumentReader reader(texts, visit);
  try {
    for (const std::string& word : arguments) reader.read(word);
    reader.finish();
  } catch (const InputError& error) {
    if (reader.is_on_command_line()) throw UsageError("{}", error.what());
    throw InputError("{}", reader.locate(error.what()));
  }
}

}  // namespace ulpgate
