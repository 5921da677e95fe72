#include "harness/files/graph_file.hpp"

#include <filesystem>

#include "harness/files/json_file.hpp"
#include "reference/graph_builder.hpp"
#include "reference/op.hpp"
#include "tests/graphs/build_graph.hpp"

namespace ulpgate::test {
namespace {

using testing::HasSubstr;

const std::string layer = R"({
  "ulpgate_graph": 1,
  "inputs": {
    "x": {"shape": [2, 8]},
    "w": {"shape": "8x3", "layout": "ba", "fill": "constant:value=0.125"}
  },
  "ops": [
    {"name": "fc", "op": "matmul", "inputs": {"src": "x", "wei": "w"}, "type": "f32"},
    {"name": "act", "op": "eltwise", "inputs": {"src": "fc"}, "attrs": {"alg": "relu"}},
    {"name": "more", "op": "binary", "inputs": {"src": "act", "src1": "fc"}, "attrs": {"alg": "gt"}}
  ]
})";

TEST(GraphFile, InfersShapesAndKinds) {
  const Graph graph = build_graph(layer);
  EXPECT_EQ(tensor_named(graph, "w").layout.strides, (Dims{1, 8}));
  EXPECT_EQ(tensor_named(graph, "w").fill, "constant:value=0.125");
  EXPECT_EQ(tensor_named(graph, "act").dims, (Dims{2, 3}));
  EXPECT_EQ(tensor_named(graph, "act").kind, TensorKind::inner);
  EXPECT_EQ(tensor_named(graph, "more").kind, TensorKind::output);
  const Graph listed = build_graph(replaced(layer, R"("ops")", R"("outputs": ["act"], "ops")"));
  EXPECT_EQ(listed.of_kind(TensorKind::output).size(), 2);
}

TEST(GraphFile, DtChangesOnlyFloatsWithoutATypeOfTheirOwn) {
  const Graph graph = build_graph(layer, {{"dt", "f16"}});
  EXPECT_EQ(tensor_named(graph, "x").dtype, DType::f16);
  EXPECT_EQ(tensor_named(graph, "fc").dtype, DType::f32);
  EXPECT_EQ(tensor_named(graph, "act").dtype, DType::f16);
  EXPECT_EQ(tensor_named(graph, "more").dtype, DType::boolean);
}

TEST(GraphFile, TakesEditsByName) {
  const Graph graph = build_graph(
      layer, {{"dt", "fc:bf16"}, {"in-shapes", "x:5x4*ba+w:4x3"}, {"op-attrs", "act:alg:tanh"}});
  EXPECT_EQ(tensor_named(graph, "fc").dtype, DType::bf16);
  EXPECT_EQ(tensor_named(graph, "x").layout.strides, (Dims{1, 5}));
  EXPECT_EQ(tensor_named(graph, "w").layout.strides, (Dims{1, 4}));
  EXPECT_EQ(graph.nodes[1].attrs.text("alg"), "tanh");
  EXPECT_THAT(refusal_of(layer, {{"in-shapes", "fc:2x3"}}), HasSubstr("'fc', which is no input"));
}

TEST(GraphFile, IgnoresHowAnEditorSavedIt) {
  std::string saved = "\xEF\xBB\xBF" + replaced(replaced(layer, "matmul", "MatMul"), "f32", "F32");
  saved = replaced(saved, "[2, 8]},", "[2.0, 8]}, // A comment");
  saved = join(split(join(split(saved, '\n'), "\r\n"), ' '), "\t");
  EXPECT_EQ(build_graph(saved), build_graph(layer));
  EXPECT_EQ(build_graph(replaced(layer, "more", "café")),
            build_graph(replaced(layer, "more", "caf\\u00e9")));
  EXPECT_THAT(refusal_of(std::string("\xff\xfe{\0", 4)), HasSubstr("expected UTF-8, got UTF-16"));
}

TEST(GraphFile, ErrorsNameTheLineTheNodeAndWhatWasExpected) {
  const struct {
    const char* from;
    const char* to;
    const char* message;
  } slips[] = {
      {"[2, 8]", "[2, 8", "g.json:4: not valid JSON"},
      {"[2, 8]", "[2, 8.5]", "g.json:4: input 'x': \"shape\": expected an integer, got '8.5'"},
      {"[2, 8]", "[2, 7]", "g.json:8: node 'fc'"},
      {"\"ba\"", "\"acb\"", "g.json:5: input 'w': layout acb does not fit"},
      {"\"layout\"", "\"lay\"", "g.json:5: input 'w': unknown key \"lay\"; expected one of shape"},
      {"\"w\": {", "\"x\": {", "g.json:5: \"x\" is given twice"},
      {"\"x\": {", "\"y\": {\"shape\": [1]}, \"x\": {", "g.json:4: input 'y': no op reads it"},
      {"\"src\": \"fc\"", "\"src\": \"more\"", "g.json:9: node 'act': 'more' is neither an input"},
      {"\"op\": \"eltwise\", ", "", "g.json:9: node 'act': \"op\" is missing"},
      {"\"name\": \"act\"", "\"name\": 7", "g.json:9: node: \"name\": expected a string"},
      {"\"alg\": \"relu\"", "\"alg\": \"relu\", \"slope\": 1", "g.json:9: node 'act'"},
      {"[2, 8]", "[2, 8], \"stored_in\": \"more\"", "g.json:4: input 'x': \"stored_in\": expected"},
      {"\"act\"", "\"a\\nb\"", "g.json:9: node: expected a name of printable characters"},
      {R"("eltwise", "inputs": {"src": "fc"}, "attrs": {"alg": "relu"})",
       R"("reshape", "inputs": {"src": "fc"}, "attrs": {"shape": [0, -1]})",
       "-1 could be anything"},
      {"_graph\": 1", "_graph\": 2", "reads version 1 of the graph format, got version 2"},
  };
  for (const auto& [from, to, message] : slips) {
    EXPECT_THAT(refusal_of(replaced(layer, from, to)), HasSubstr(message));
  }
}

TEST(GraphFile, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT(refusal_of(std::string(100'000, '[')), HasSubstr("nest at most 16 deep"));
  EXPECT_THAT(refusal_of(replaced(layer, "8x3", "1x1x1x1x1x1x1x1x1x1x1x8x3")),
              HasSubstr("1 to 12 dim"));
  std::string nodes = R"("ops": [)";
  for (size_t i = 0; i < max_nodes; ++i) nodes += "0,";
  EXPECT_THAT(refusal_of(replaced(layer, R"("ops": [)", nodes)), HasSubstr("1 to 100000 ops"));
  EXPECT_THAT([] { load_graph_file("/dev/zero"); },
              testing::ThrowsMessage<InputError>(HasSubstr("at most 64 MiB")));
}

TEST(GraphFile, LoadsBackWhatItSaved) {
  const TempDir folder;
  GraphBuilder builder;
  const TensorId x = builder.add_input("x \"é\"", DType::bf16, {1, 40, 33}, "tiled");
  builder.tensor(x).file = folder.path("data/x.npy");
  const Node norm = builder.add_node(
      {"norm",
       "lnorm",
       {{{"eps", "0.001"}}},
       {{"src", x}},
       {{"dst", "y", DType::f32, "aCb8c"}, {"mean", "m"}, {"var", "v", DType::f32, "ba"}}});
  builder.tensor(norm.dst()).kind = TensorKind::output;
  const TensorId old = builder.add_input("old", DType::f16, {1, 40, 33}, "padded");
  builder.tensor(old).fill = "uniform:min=0.5:max=2";
  const Node sum = builder.add_node({"sum",
                                     "accumulate",
                                     {},
                                     {{"src", norm.dst()}, {"old", old}},
                                     {{"dst", "sum", DType::f16, "padded"}}});
  builder.tensor(old).stored_in = sum.dst();
  const Graph graph = std::move(builder).finish();

  save_graph_file(folder.path("g.json"), graph);
  EXPECT_EQ(load_graph_file(folder.path("g.json")), graph);
  EXPECT_THAT(read_file(folder.path("g.json")), HasSubstr(R"("file": "data/x.npy")"));
}

TEST(GraphFile, TheSchemaListsEveryOpAndType) {
  const Json schema = read_json_file(source_path("docs/graph.schema.json"));
  const auto listed = [](const Json& entry) { return split(entry.at("enum").plain_text(), ','); };
  std::vector<std::string> ops;
  for (const Op* op : all_ops()) ops.emplace_back(op->signature().name);
  EXPECT_THAT(listed(schema.at("$defs").at("op").at("properties").at("op")),
              testing::UnorderedElementsAreArray(ops));
  std::vector<std::string> types;
  for (const DType dtype : kernel_dtypes()) types.emplace_back(to_string(dtype));
  EXPECT_EQ(listed(schema.at("$defs").at("type")), types);
}

TEST(GraphFile, LoadsBackEveryShippedCase) {
  const TempDir folder;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("cases"))) {
    if (entry.is_directory()) continue;
    const Graph graph = load_graph_file(entry.path());
    save_graph_file(folder.path("g.json"), graph);
    EXPECT_EQ(load_graph_file(folder.path("g.json")), graph) << entry.path();
  }
}

}  // namespace
}  // namespace ulpgate::test
