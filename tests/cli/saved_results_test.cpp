#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/report/result_json.hpp"
#include "tests/cli/unruly.hpp"
#include "tests/cli/workspace.hpp"
#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

const std::string first_release = source_path("tests/cli/data/results-0.1.jsonl");

Result passed(const std::string& size, int64_t inexact = 5, double max_abs = 1) {
  return {.repro = "--reorder " + size,
          .outputs = {{.name = "dst", .count = 10, .inexact = inexact, .max_abs = max_abs}}};
}

Result other(Status status, const std::string& size, const std::string& why) {
  return {.status = status, .repro = "--reorder " + size, .cause = why, .detail = why};
}

class Saved : public Workspace {
 protected:
  void save(const std::string& name, const std::vector<Result>& results) const {
    std::string lines;
    for (const Result& result : results) lines += to_json(result) + "\n";
    folder_.write(name, lines);
  }
  Outcome diff(const Result& before, const Result& now, const std::string& options = "") const {
    save("old", {passed("9"), before});
    save("new", {now, passed("9")});
    return ulpgate("diff old new " + options);
  }
};

TEST_F(Saved, DiffTellsEachKindOfChange) {
  const Result crash = other(Status::failed, "1", "crash");
  const Result skip = other(Status::skipped, "1", "no");
  struct Change {
    Result before;
    Result now;
    int status;
    std::string words;
  };
  for (const auto& [before, now, status, words] :
       std::vector<Change>{{passed("1"), crash, 1,
                            "New failures (1):\n  --reorder 1\n      passed -> failed (crash)"},
                           {passed("2"), crash, 1, "not run -> failed (crash)"},
                           {crash, other(Status::known, "1", "timeout"), 1, "other_cause:1"},
                           {passed("1"), {.repro = "--reorder 1"}, 1, "dst is no longer judged"},
                           {crash, skip, 1, "now_skipped:1"},
                           {passed("1"), passed("1", 5, 2.5), 1, "dst: abs 1 -> 2.5"},
                           {passed("1", 0), passed("1", 1), 1, "exact 100% -> 90.0%"},
                           {passed("1"), passed("1", 6, 1.9), 0, "less_accurate:0"},
                           {crash, other(Status::known, "1", "crash"), 0, "new_failures:0"},
                           {crash, passed("1"), 0, "Fixed (1):"},
                           {skip, passed("1"), 0, "now_run:1"},
                           {passed("1"), passed("2"), 0, "added:1 gone:1"}}) {
    const Outcome outcome = diff(before, now);
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr(words));
  }
  EXPECT_EQ(diff(passed("1"), passed("1", 5, 2.5), "--factor=3 --markdown=md").status, 0);
  EXPECT_THAT(file("md"), HasSubstr("No case got worse."));
}

TEST_F(Saved, DiffIsNotGreenIfTheNewRunSkippedEverything) {
  save("skips", {other(Status::skipped, "1", "no")});
  EXPECT_EQ(ulpgate("diff skips skips").status, 3);
}

TEST_F(Saved, ReadsTheLongLineOfALargeGraph) {
  Result result = passed("1");
  result.detail.assign(17 << 20, 'x');
  save("long", {result});
  EXPECT_EQ(ulpgate("report long").status, 0);
  EXPECT_THAT(ulpgate("diff /dev/zero long").err, HasSubstr("not a result, and longer than"));
}

TEST_F(Saved, AnUnfinishedRunIsNeverGreen) {
  const std::string json = run_ulpgate(unruly() + "--reorder --fill=uniform 1 2 3").json;
  folder_.write("whole", json);
  folder_.write("cut", json.substr(0, json.find('\n') + 1));
  EXPECT_EQ(ulpgate("diff whole whole").status, 0);
  EXPECT_EQ(ulpgate("diff whole cut").status, 1);
  EXPECT_EQ(ulpgate("report cut --junit=xml --markdown=md").status, 1);
  EXPECT_THAT(file("xml"), HasSubstr(R"(tests="2" failures="0" errors="1")"));
  EXPECT_THAT(file("md"), HasSubstr("Unfinished: 2 of 3 cases have no result."));
}

TEST_F(Saved, ResultsOfTheFirstReleaseOpenWhole) {
  for (const std::string command : {"merge ", "report "}) {
    EXPECT_EQ(run_ulpgate(command + first_release).json, read_file(first_release));
  }
  EXPECT_THAT(ulpgate("diff " + first_release + " " + first_release).out, HasSubstr("compared:5 "));
  EXPECT_THAT(ulpgate("merge " + first_release + " " + first_release).err, HasSubstr("doubled"));
  ulpgate("report --junit=xml " + first_release);
  EXPECT_THAT(file("xml"), HasSubstr(R"(tests="5" failures="3" errors="0" time="0" skipped="1")"));
}

TEST_F(Saved, ReadsAFileAsEditorsSaveItAndNamesABadLine) {
  const std::string line = to_json(passed("1"));
  folder_.write(
      "saved", "\xEF\xBB\xBF" + line + "\r\n\r\n{\"later\":[{}]," + to_json(passed("2")).substr(1));
  EXPECT_THAT(ulpgate("report saved").out, HasSubstr("tests:2 passed:2 "));
  folder_.write("joined", line + "\r" + line);
  EXPECT_THAT(ulpgate("report joined").err, HasSubstr("joined:1: not a result"));
  folder_.write("bad", line + "\n{\"status\":7}\n");
  EXPECT_THAT(ulpgate("report bad").err, HasSubstr("bad:2: not a result: \"status\" has a value"));
}

TEST_F(Saved, ANameFullOfMarkupStaysText) {
  const std::string name = "</script><b>&amp;]]>```\"'$(x)|é";
  folder_.write("cases", "--reorder --fill=uniform 2x4_n'</script><b>&amp;]]>```\"'\"'\"'$(x)|é'");
  const std::string backend = unruly("at=2:does=err");
  const Outcome outcome =
      run_ulpgate(backend + "--batch=cases --junit=xml --markdown=md --html=html", folder_.path());
  const std::string repro = outcome.results.at(0).repro;
  EXPECT_THAT(run_shell("printf '%s\\n' " + repro).out, EndsWith("_n" + name + "\n"));
  EXPECT_EQ(run_ulpgate(repro).json, outcome.json);

  EXPECT_THAT(file("xml"), HasSubstr("&lt;/script&gt;&lt;b&gt;&amp;amp;]]&gt;```&quot;"));
  EXPECT_THAT(file("xml"), Not(HasSubstr("<b>")));
  EXPECT_THAT(file("md"), HasSubstr("\n``````text\n0:FAILED"));
  const std::string html = file("html");
  const size_t data = html.find("{\"results\":");
  const auto page = nlohmann::json::parse(html.substr(data, html.find('<', data) - data));
  EXPECT_EQ(page["results"][0][2], repro);

  folder_.write("results", outcome.json);
  ulpgate("accept --known-failures=known --reason='<i>|* @team' results");
  EXPECT_EQ(ulpgate(backend + "--batch=cases --known-failures=known --markdown=md").status, 0);
  EXPECT_THAT(file("md"), HasSubstr(R"(| 1 | \<i\>\|\* @<!---->team |)"));
}

TEST_F(Saved, XmlHoldsNoForbiddenCharacter) {
  save("results", {other(Status::skipped, "1", "a\x01 \uFFFF \xFF")});
  ulpgate("report --junit=xml results");
  EXPECT_THAT(file("xml"), HasSubstr("<skipped message=\"a  \uFFFD \uFFFD\"/>"));
}

TEST_F(Saved, TheSummaryFitsAComment) {
  std::vector<Result> results;
  for (int i = 0; i < 300; ++i) {
    const std::string why = std::to_string(i) + std::string(4000, i % 3 == 0 ? '@' : '*');
    results.push_back(other(i % 2 == 0 ? Status::failed : Status::skipped, std::to_string(i), why));
  }
  save("results", results);
  ulpgate("report --markdown=md results");
  EXPECT_THAT(file("md"), HasSubstr("150 of 300 cases are red"));
  EXPECT_LT(file("md").size(), 65536);
}

TEST_F(Saved, AReportThatCannotBeWrittenIsAnErrorAndSparesTheOthers) {
  for (const std::string report : {"junit", "markdown", "html"}) {
    const Outcome outcome =
        run_ulpgate(unruly() + "--reorder --fill=uniform 2 --" + report + "=/dev/full");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("No space left"));
    EXPECT_EQ(outcome.results.size(), 1);
  }
}

TEST_F(Saved, AnErrorLeavesNoReportOfAnEarlierRun) {
  const std::string run = unruly() + "--json=json --markdown=md --reorder --fill=uniform ";
  EXPECT_EQ(ulpgate(run + "2x2").status, 0);
  EXPECT_EQ(ulpgate(run + "--batch=gone").status, 2);
  EXPECT_THAT(file("md"), HasSubstr("found no file 'gone'"));
  EXPECT_EQ(file("json"), "");
  EXPECT_EQ(ulpgate("report json " + first_release + " --markdown=md").status, 1);
  EXPECT_THAT(file("md"), HasSubstr("Unfinished"));
}

TEST_F(Saved, RefusesWhatWouldLoseAFileOrPassWithoutRunning) {
  const std::string batch = "--reorder --mode=L 2x2";
  folder_.write("lists", batch);
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"--batch=lists --JSON=lists", "would overwrite 'lists'"},
           {"--reorder 3x3 --batch=lists", "would keep the run's other cases from running"},
           {"--batch=lists --junit=xml", "nothing to report"},
           {"--batch=lists --known-failures=lists", "nothing to report or to check"},
           {"--reorder 3x3 --json --junit=xml", "--json needs a value"},
           {"report --shrink lists", "report does not take --shrink"}}) {
    const Outcome outcome = ulpgate(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(file("lists"), batch);
  }
}

TEST_F(Saved, AClosedPipeStillEndsTheReports) {
  ulpgate(unruly() + "-v --junit=xml --reorder --fill=uniform --sweep=N=1..2000 N | true");
  EXPECT_THAT(file("xml"), EndsWith("</testsuites>\n"));
}

}  // namespace
}  // namespace ulpgate::test
