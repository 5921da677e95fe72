#include <fmt/core.h>

#include "harness/files/graph_file.hpp"
#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

class FileFormats : public PythonTest {
  void SetUp() override { require("jsonschema"); }
};

TEST_F(FileFormats, TheSchemaTakesTheCasesAndRefusesSlips) {
  save_graph_file(folder_.path("saved.json"),
                  load_graph_file(source_path("cases/decoder_block_small.json")));
  const Outcome checked = run_python(fmt::format(R"py(
import json, pathlib, jsonschema
root = pathlib.Path("{}")
schema = json.loads((root / "docs/graph.schema.json").read_text())
jsonschema.Draft202012Validator.check_schema(schema)
validator = jsonschema.Draft202012Validator(schema)
for path in [*root.glob("cases/*.json"), pathlib.Path("saved.json")]:
    text = path.read_text()
    validator.validate(json.loads(text))
    for right, wrong in [('"shape"', '"shope"'), ('"op": "', '"op": "x'), ('"name"', '"id"')]:
        assert not validator.is_valid(json.loads(text.replace(right, wrong, 1))), wrong
)py",
                                                 source_path("")));
  EXPECT_EQ(checked.status, 0) << checked;
}

}  // namespace
}  // namespace ulpgate::test
