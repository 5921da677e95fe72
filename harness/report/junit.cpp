#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/report/report_file.hpp"
#include "harness/report/result_text.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

// XML has no way to write most control characters, nor U+FFFE and U+FFFF.
std::string xml_text(std::string_view raw) {
  std::string xml;
  for (const char c : valid_utf8(raw)) {
    switch (c) {
      case '<':
        xml += "&lt;";
        break;
      case '>':
        xml += "&gt;";
        break;
      case '&':
        xml += "&amp;";
        break;
      case '"':
        xml += "&quot;";
        break;
      case '\xBE':
      case '\xBF':
        xml += xml.ends_with("\xEF\xBF") ? '\xBD' : c;
        break;
      default:
        xml += c != '\n' && static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return xml;
}

// "BACKEND.DRIVER". Readers take what precedes the last dot for a package.
std::string class_name(const Result& result) {
  std::string_view driver = driver_of(result);
  if (driver.starts_with("--")) driver.remove_prefix(2);
  return fmt::format("{}.{}", result.backend, driver);
}

std::string contract_properties(const Summary& summary) {
  std::string xml;
  for (const std::string& note : summary.contract_notes()) {
    xml += fmt::format("      <property name=\"contract\" value=\"{}\"/>\n", xml_text(note));
  }
  return xml.empty() ? "" : "    <properties>\n" + xml + "    </properties>\n";
}

class Junit final : public ReportFile {
 public:
  explicit Junit(const std::string& path) : ReportFile(path), cases_(std::tmpfile()) {
    check_spool(cases_ != nullptr);
    // A forked worker would write stdio's buffer again.
    std::setvbuf(cases_.get(), nullptr, _IONBF, 0);
  }

  void add(size_t number, const Result& result) override {
    std::string outcome;
    if (is_red(result)) {
      const bool is_error = result.cause == bad_input_cause || result.cause == own_error_cause;
      ++(is_error ? errors_ : failures_);
      const std::string& message = result.surprise.empty() ? result.detail : result.surprise;
      outcome = fault(is_error ? "error" : "failure", red_code(result), message,
                      result_text(number, result, false));
    } else if (result.status != Status::passed) {
      ++skipped_;
      const std::string message =
          result.status == Status::skipped
              ? result.detail
              : fmt::format("known failure ({}): {}", result.cause, result.known_reason);
      outcome = fmt::format(R"(<skipped message="{}"/>)", xml_text(one_line(message)));
    }
    add_case(class_name(result), result.repro, outcome);
  }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  static void check_spool(bool succeeded) {
    if (succeeded) return;
    throw std::system_error(errno, std::generic_category(),
                            "cannot write --junit's temporary file");
  }

  static std::string fault(std::string_view tag, std::string_view type, std::string_view message,
                           std::string_view text) {
    return fmt::format(R"(<{0} type="{1}" message="{1}: {2}">{3}</{0}>)", tag, xml_text(type),
                       xml_text(one_line(message)), xml_text(text));
  }

  void add_case(std::string_view group, std::string_view name, std::string_view outcome) {
    ++tests_;
    unspooled_ +=
        fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"0\">{}</testcase>\n",
                    xml_text(group), xml_text(name), outcome);
    if (unspooled_.size() < block_bytes) return;
    check_spool(std::fwrite(unspooled_.data(), unspooled_.size(), 1, cases_.get()) == 1);
    unspooled_.clear();
  }

  void conclude(const Summary& summary) override {
    // Without this, a reader would show such a run as green.
    if (const std::string lack = summary.shortfall(); !lack.empty()) {
      ++errors_;
      add_case("ulpgate.run", "the run as a whole",
               fault("error", "incomplete", lack, join(summary.notes(), "\n")));
    }
    const std::string counts =
        fmt::format(R"(name="ulpgate" tests="{}" failures="{}" errors="{}" time="0")", tests_,
                    failures_, errors_);
    write(
        fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n"
                    "  <testsuite {0} skipped=\"{1}\">\n",
                    counts, skipped_));
    write(contract_properties(summary));
    check_spool(std::fseek(cases_.get(), 0, SEEK_SET) == 0);
    std::array<char, block_bytes> block;
    while (const size_t size = std::fread(block.data(), 1, block.size(), cases_.get())) {
      write({block.data(), size});
    }
    check_spool(std::ferror(cases_.get()) == 0);
    write(unspooled_);
    write("  </testsuite>\n</testsuites>\n");
  }

  static constexpr size_t block_bytes = 1 << 16;

  // The counts come first in the file, so the cases wait here.
  std::unique_ptr<std::FILE, Closer> cases_;
  std::string unspooled_;
  size_t tests_ = 0;
  size_t failures_ = 0;
  size_t errors_ = 0;
  size_t skipped_ = 0;
};

}  // namespace

std::unique_ptr<ReportFile> open_junit(const std::string& path) {
  return std::make_unique<Junit>(path);
}

}  // namespace ulpgate
