#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/driver.hpp"
#include "drivers/onednn_graph/import.hpp"
#include "harness/files/graph_file.hpp"

namespace ulpgate {
namespace {

// "KEY:VALUE", with `separator` between one and the next. `form` is what an error shows.
std::map<std::string, std::string> parse_pairs(std::string_view text, char separator,
                                               std::string_view form) {
  std::map<std::string, std::string> pairs;
  if (text.empty()) return pairs;
  for (const std::string& piece : split(text, separator)) {
    const size_t colon = piece.find(':');
    if (colon == 0 || colon == std::string::npos || colon + 1 == piece.size()) {
      throw InputError("expected {}, got '{}'", form, piece);
    }
    if (!pairs.emplace(piece.substr(0, colon), piece.substr(colon + 1)).second) {
      throw InputError("'{}' is given twice in '{}'", piece.substr(0, colon), text);
    }
  }
  return pairs;
}

void read_dtypes(std::string_view text, GraphEdits& edits) {
  if (text.empty() || text == "undef") return;
  if (text.contains(':')) {
    for (const auto& [id, name] : parse_pairs(text, '+', "ID:TYPE")) {
      edits.tensor_dtypes[id] = name == "boolean" ? DType::boolean : parse_dtype(name);
    }
    return;
  }
  edits.dtype = parse_dtype(text);
  if (!info(*edits.dtype).is_float) {
    throw InputError("expected f32, f16 or bf16 for a whole graph, got '{}'", text);
  }
}

void read_shapes(std::string_view text, GraphEdits& edits) {
  for (const auto& [id, value] : parse_pairs(text, '+', "ID:SHAPE[*LAYOUT]")) {
    const size_t star = value.find('*');
    const std::string shape = value.substr(0, star);
    ShapeEdit& edit = edits.input_shapes[id];
    if (!shape.empty()) edit.dims = shape == "-" ? Dims{1} : parse_dims(shape);
    if (star != std::string::npos) edit.layout = value.substr(star + 1);
  }
}

void read_attrs(std::string_view text, GraphEdits& edits) {
  for (const auto& [id, list] : parse_pairs(text, '+', "ID:ATTR:VALUE")) {
    for (const auto& [key, value] : parse_pairs(list, '*', "ATTR:VALUE")) {
      // A comma would start the next problem, so a list is typed as 0x2x1.
      const bool is_numbers = value.find_first_not_of("-0123456789x") == std::string::npos;
      edits.node_attrs[id].values[key] = value == "-" ? ""
                                         : is_numbers ? join(split(value, 'x'), ",")
                                                      : value;
    }
  }
}

void read_kinds(std::string_view text, GraphEdits& edits) {
  edits.node_kinds = parse_pairs(text, '+', "ID:KIND");
}

template <void (*read)(std::string_view, GraphEdits&)>
void check(std::string_view text) {
  GraphEdits edits;
  read(text, edits);
}

Graph load(const std::string& path, GraphEdits edits) {
  const Json document = read_json_file(path);
  if (reading(path, document, "", [&] { return document.find("graph") != nullptr; })) {
    return onednn_graph::import_graph(path, document, std::move(edits));
  }
  if (!edits.node_kinds.empty()) {
    throw InputError("--op-kind is for oneDNN graphs; here use --op-attrs=NODE:alg:NAME");
  }
  return load_graph_file(path, document, std::move(edits));
}

Graph build(const Problem& problem) {
  GraphEdits edits;
  read_dtypes(problem["dt"], edits);
  read_shapes(problem["in-shapes"], edits);
  read_attrs(problem["op-attrs"], edits);
  read_kinds(problem["op-kind"], edits);
  if (!problem.is_default("mb")) throw Unsupported("a graph is resized by --in-shapes, not --mb");
  const std::vector<std::string> fpmath = split(problem["attr-fpmath"], ':');
  edits.fpmath = fpmath.front();

  Graph graph = load(problem.descriptor, std::move(edits));
  const bool cuts_integers = fpmath.size() > 1 && parse_bool(fpmath[1]);
  for (Node& node : graph.nodes) {
    if (node.op != "matmul" || fpmath.front().empty()) continue;
    node.attrs.values["fpmath_ints"] = cuts_integers ? "true" : "false";
  }
  return graph;
}

}  // namespace

const Driver& graph_driver() {
  static const Driver driver{
      .name = "graph",
      .summary = "A graph of ops from a JSON file, in ulpgate's format or in oneDNN's",
      .descriptor = "--case=FILE",
      .file_option = "case",
      .options =
          {
              {"dt", "undef", "TYPE for the whole graph, or ID:TYPE+... for single tensors",
               check<read_dtypes>},
              {.name = "in-shapes",
               .help = "ID:SHAPE[*TAG or *STRIDES]+...: other shapes or layouts for inputs",
               .takes_sweep = true},
              {"op-attrs", "", "ID:ATTR:VALUE[*ATTR:VALUE]+...: other attributes for ops",
               check<read_attrs>},
              {"op-kind", "", "ID:KIND+...: other kinds for the ops of a oneDNN graph",
               check<read_kinds>},
              {"attr-fpmath", "", "the math mode of every matmul, in place of the file's"},
              {"mb", "0", "benchdnn's; any other value than 0 skips the case"},
              {"expected-n-partitions", "1", "benchdnn's; ignored"},
              {"tensor-property", "", "benchdnn's; ignored"},
          },
      .examples = {"--dt=f32,bf16 --case=cases/attention_small.json",
                   "--dt=f16 --fill=near-overflow --case=cases/gated_mlp.json",
                   "--in-shapes=x:7x128 --op-attrs=act:alg:gelu_erf "
                   "--case=cases/gated_mlp_small.json"},
      .build = build,
  };
  return driver;
}

}  // namespace ulpgate
