#include <fmt/core.h>

#include <cmath>
#include <concepts>
#include <unordered_map>
#include <utility>

#include "harness/report/json_text.hpp"
#include "harness/report/page.hpp"
#include "harness/report/report_file.hpp"

// The page's data is a JSON array with one array for each result. page/results.js names the places
// in these arrays.
namespace ulpgate {
namespace {

// Each bounds the size of the page, or of the memory here.
constexpr size_t max_pictures = 5000;
constexpr size_t max_shared_texts = 4096;
constexpr size_t max_shared_text_bytes = 400;

// A figure of which the page shows three digits, or the whole part.
struct Rough {
  double value;
};

// Text that many results have. Its first use spells it out, and later ones give its number.
struct Shared {
  const std::string& text;
};

class Html final : public ReportFile {
 public:
  explicit Html(const std::string& path) : ReportFile(path) {
    write(page_before_data);
    write("{\"results\":[");
  }

  void add(size_t number, const Result& result) override {
    if (std::exchange(has_results_, true)) write(",");
    put_list(number, static_cast<size_t>(result.status), result.repro, Shared{result.backend},
             Shared{result.version}, Shared{result.implementation}, Shared{result.cause},
             Shared{result.detail}, Shared{result.known_reason},
             Shared{result.contract.value_or("")}, Shared{is_red(result) ? fault_name(result) : ""},
             Shared{result.sweep.series}, Shared{result.sweep.variable}, result.sweep.value,
             (result.simulated ? 1 : 0) + (result.op_by_op ? 2 : 0), result.outputs,
             result.surprise, result.properties, result.nodes, result.blamed, result.blamed_repro,
             result.shrunk_repro, result.dumped, result.dumped_repro);
    write_json();
  }

 private:
  void conclude(const Summary& summary) override {
    write("],\"run\":");
    put_list(static_cast<int>(summary.exit_status()), summary.verdict(), summary.notes(),
             summary.faults().ranked());
    write_json();
    write("}");
    write(page_after_data);
  }

  // A "<" could end the script element that holds the data.
  void write_json() {
    std::string_view rest = json_;
    for (size_t at = 0; (at = rest.find('<')) != std::string_view::npos;
         rest.remove_prefix(at + 1)) {
      write(rest.substr(0, at));
      write("\\u003c");
    }
    write(rest);
    write("\n");
    json_.clear();
  }

  // Leaves out the empty values at its end.
  void put_list(const auto&... values) {
    json_ += '[';
    ((put(values), json_ += ','), ...);
    while (json_.ends_with(",\"\",") || json_.ends_with(",[],")) json_.resize(json_.size() - 3);
    json_.back() = ']';
  }

  void put(std::integral auto value) { json_ += std::to_string(value); }
  void put(double value) { append_json(json_, value); }
  void put(const std::string& text) { append_json(json_, text); }
  void put(Rough rough) {
    if (!std::isfinite(rough.value)) return put(rough.value);
    json_ += fmt::format("{:.{}g}", rough.value, rough.value < 100 ? 4 : 6);
  }
  void put(const std::optional<double>& pcc) {
    if (pcc && std::isfinite(*pcc)) return put(std::round(*pcc * 1e6) / 1e6);
    json_ += "null";
  }
  void put(Shared shared) {
    if (const auto found = shared_.find(shared.text); found != shared_.end())
      return put(found->second);
    if (shared_.size() == max_shared_texts || shared.text.size() > max_shared_text_bytes) {
      return put(shared.text);
    }
    shared_.emplace(shared.text, shared_.size());
    json_ += '[';
    put(shared.text);
    json_ += ']';
  }
  template <class T>
  void put(const std::vector<T>& values) {
    append_json_array(json_, values, [this](const T& value) { put(value); });
  }
  void put(const WrongElement& element) {
    put_list(element.index, element.got, element.want, Rough{element.limit});
  }
  void put(const Fault* fault) {
    put_list(fault->name, fault->cases, fault->repro, fault->words, fault->variety());
  }
  void put(const PropertyResult& property) {
    put_list(property.name, property.holds, property.detail);
  }
  void put(const NodeResult& node) {
    put_list(node.name, node.op, node.failed, Rough{node.limit_ratio}, Rough{node.max_ulp},
             Rough{node.accumulated_error}, Rough{node.replay_error}, node.ran_alone);
  }
  void put(const ErrorMap& map) {
    if (map.wrong_shares.empty()) return put(std::string());
    // A letter for each cell: "a" where none is wrong, "z" where all are.
    std::string cells;
    for (const double share : map.wrong_shares) {
      cells += share >= 1 ? 'z' : share > 0 ? static_cast<char>('b' + 24 * share) : 'a';
    }
    put_list(map.rows, map.columns, cells);
  }
  void put(const OutputResult& output) {
    static const OutputResult none;
    const bool has_pictures = !output.ulp_histogram.empty() && ++pictures_ <= max_pictures;
    const OutputResult& pictured = has_pictures ? output : none;
    put_list(Shared{output.name}, Shared{output.dtype}, output.count, output.wrong, output.inexact,
             output.pcc, output.best_pcc, Rough{output.max_abs}, Rough{output.max_rel},
             Rough{output.max_ulp}, Rough{output.limit_ratio}, output.worst, pictured.ulp_histogram,
             pictured.error_map, pictured.shape);
  }

  std::string json_;
  std::unordered_map<std::string, size_t> shared_;
  size_t pictures_ = 0;
  bool has_results_ = false;
};

}  // namespace

std::unique_ptr<ReportFile> open_html(const std::string& path) {
  return std::make_unique<Html>(path);
}

}  // namespace ulpgate
