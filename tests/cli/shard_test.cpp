#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/cli/unruly.hpp"
#include "tests/cli/workspace.hpp"
#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::HasSubstr;

const std::string cases = unruly("at=7:does=err") + "--reorder --fill=uniform --sweep=N=1..20 Nx4 ";

class Shards : public Workspace {
 protected:
  void run_three_shards() const {
    for (int shard = 1; shard <= 3; ++shard) {
      ulpgate(fmt::format("{0} --shard={1}/3 --json={1}", cases, shard));
    }
  }
};

TEST_F(Shards, MergeIntoTheResultsOfOneRun) {
  run_three_shards();
  const Outcome merged = run_ulpgate("merge 3 1 2", folder_.path());
  EXPECT_EQ(merged.status, 1) << merged;
  EXPECT_EQ(merged.json, run_ulpgate(cases).json);
  EXPECT_THAT(merged.out, HasSubstr("fails at N=7 (1 of 20)"));
}

TEST_F(Shards, MergeRefusesAnythingButEachShardOnce) {
  run_three_shards();
  ulpgate("--seed=2 " + cases + "--shard=2/3 --json=foreign");
  ulpgate(cases + "--shard=2/4 --json=quarter");
  folder_.write("short", file("2").substr(0, file("2").find('\n') + 1));
  folder_.write("torn", file("2").substr(0, file("2").size() - 9));
  folder_.write("empty", "");
  for (const auto& [files, message] : std::vector<std::pair<std::string, std::string>>{
           {"1 3", "shard 2 of 3 is missing"},
           {"1 empty 3", "shard 2 of 3 is missing"},
           {"1 2 3 2", "shard 2/3 is doubled"},
           {"1 short 3", "shard 2/3 is unfinished: 'short' has 1 of"},
           {"1 torn 3", "shard 2/3 is unfinished"},
           {"1 foreign 3", "'foreign' is from another run"},
           {"1 quarter 3", "one has 4 shards, the other 3"},
           {"1 2 3 --html=2", "would overwrite '2'"}}) {
    const Outcome outcome = run_ulpgate("merge " + files, folder_.path());
    EXPECT_EQ(outcome.status, 2) << files;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(outcome.json, "");
  }
}

TEST_F(Shards, MayOutnumberTheCases) {
  const std::string one = unruly() + "--reorder --fill=uniform 2x2 ";
  EXPECT_EQ(ulpgate(one + "--shard=1/2 --json=1").status, 0);
  EXPECT_EQ(ulpgate(one + "--shard=2/2 --json=2").status, 0);
  EXPECT_EQ(ulpgate("merge 1 2").status, 0);
  EXPECT_EQ(ulpgate("merge 2").status, 3);
}

TEST_F(Shards, AreBalancedByCostNotByCount) {
  const std::string list =
      "--mode=L --matmul --fill=uniform --sweep=N=1..30 Nx8:8x8 --sweep= 512x512:512x512 ";
  EXPECT_THAT(ulpgate(list + "--shard=1/2").out, HasSubstr("512x512:512x512\ntests:1 "));
  EXPECT_THAT(ulpgate(list + "--shard=2/2").out, HasSubstr("tests:30 "));
}

TEST_F(Shards, AutoAsksTheSchedulerAndWritesItsOwnFile) {
  const std::string no_job = "env -i ";
  for (const auto& [environment, name] : std::vector<std::pair<std::string, std::string>>{
           {"SLURM_PROCID=2 SLURM_NTASKS=3", "r.3-of-3.jsonl"},
           {"SLURM_PROCID=0 SLURM_NTASKS=9 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4",
            "r.2-of-4.jsonl"},
           {"SLURM_PROCID=0 SLURM_NTASKS=9 SLURM_TASK_PID=5 SLURM_ARRAY_TASK_ID=1 "
            "SLURM_ARRAY_TASK_COUNT=5",
            "r.2-of-5.jsonl"},
           {"PMI_RANK=0 PMI_SIZE=2", "r.1-of-2.jsonl"},
           {"SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_ARRAY_TASK_ID=14 SLURM_ARRAY_TASK_MIN=10 "
            "SLURM_ARRAY_TASK_MAX=16 SLURM_ARRAY_TASK_STEP=2 SLURM_ARRAY_TASK_COUNT=4",
            "r.6-of-8.jsonl"}}) {
    ulpgate("--shard=auto --json=r.jsonl " + unruly() + "--reorder --sweep=N=1..9 Nx4",
            no_job + environment);
    EXPECT_THAT(file(name), HasSubstr("PASSED")) << environment;
  }
  EXPECT_THAT(ulpgate(cases + "--shard=auto", no_job).err, HasSubstr("found no rank"));
  EXPECT_THAT(ulpgate(cases + "--shard=0/4").err, HasSubstr("I from 1 to N"));
}

// mpirun ends every rank once one has exited with a failure.
TEST_F(Shards, ARedRankOutlastsTheOthers) {
  const auto rank = [](int number, const std::string& backend) {
    return fmt::format(
        "OMPI_COMM_WORLD_RANK={} OMPI_COMM_WORLD_SIZE=2 {} --shard=auto --json=r {} --reorder "
        "--fill=uniform 1x4 1x5 1x6 1x7",
        number, ulpgate_path(), unruly(backend));
  };
  const Outcome outcome =
      run_shell(rank(1, "at=1:does=dawdle") + " >log & " + rank(0, "at=1:does=abort") +
                    " >/dev/null; " + "echo $?; wc -l <r.2-of-2; wait",
                folder_.path());
  EXPECT_EQ(outcome.out, "1\n2\n");
}

TEST_F(Shards, AResumedRunEqualsOneRun) {
  ulpgate(cases + "--json=whole --junit=whole.xml");
  const size_t line_end = file("whole").find('\n', file("whole").size() / 2);
  for (const size_t size : {size_t{0}, size_t{5}, line_end, line_end + 1, line_end + 99}) {
    folder_.write("cut", file("whole").substr(0, size));
    const Outcome resumed = ulpgate(cases + "--json=cut --junit=cut.xml --resume");
    EXPECT_EQ(resumed.status, 1) << resumed;
    EXPECT_EQ(file("cut"), file("whole")) << size;
    EXPECT_EQ(file("cut.xml"), file("whole.xml"));
    EXPECT_EQ(resumed.out.find("0:PASSED") == 0, size < line_end) << "only the rest runs";
  }
}

TEST_F(Shards, ResumeLeavesTheFileOfAnotherRunAlone) {
  run_three_shards();
  const std::string saved = file("1");
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"--seed=2 " + cases + "--shard=1/3", "1:1: cannot resume: the file is from a run with"},
           {cases + "--shard=2/3", "of another shard"},
           {cases + "--shard=1/3 --jobs=2", "and the backend is now threads-3"}}) {
    const Outcome outcome = ulpgate(arguments + " --json=1 --resume", "OMP_NUM_THREADS=7");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(file("1"), saved);
  }
}

TEST_F(Shards, TwoRunsCannotWriteOneFile) {
  const std::string run = ulpgate_path() + " --json=out --reorder --fill=uniform ";
  const Outcome outcome = run_shell(run + unruly("at=1:does=hang:pids=pids") +
                                        "1x4 & until [ -e pids ]; do sleep 0.01; done; " + run +
                                        unruly() + "1x4; kill $!; wait",
                                    folder_.path());
  EXPECT_THAT(outcome.err, HasSubstr("another run is writing 'out'"));
}

TEST_F(Shards, ResumeRefusesResultsOfAKernelThatHasChanged) {
  const std::string run = "--backend=./mine.so --reorder --fill=uniform 2x2 --json=out --resume";
  EXPECT_EQ(ulpgate(run, "cp " UNRULY_PLUGIN " mine.so;").status, 0);
  EXPECT_EQ(ulpgate(run, "touch -d tomorrow mine.so;").status, 0);
  EXPECT_THAT(ulpgate(run, "echo >>mine.so; touch -d 2001-01-01 mine.so;").err,
              HasSubstr("has changed"));
}

TEST_F(Shards, ResumeSeesAChangeInATensorThatAGraphLoads) {
  folder_.write("g.json", R"({"ulpgate_graph": 1, "inputs": {"x": {"shape": [2], "type": "u8",
    "file": "x.safetensors:x"}}, "ops": [{"name": "y", "op": "reorder", "inputs": {"src": "x"}}]})");
  const auto resume_with = [&](const std::string& data) {
    const std::string header = R"({"x":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}})";
    folder_.write("x.safetensors",
                  static_cast<char>(header.size()) + std::string(7, '\0') + header + data);
    return ulpgate("--backend=model --graph --fill=uniform --case=g.json --json=out --resume");
  };
  EXPECT_EQ(resume_with("ab").status, 0);
  EXPECT_EQ(resume_with("ab").status, 0);
  EXPECT_THAT(resume_with("ac").err, HasSubstr("has changed"));
}

TEST_F(Shards, ACaseThatComesTwiceCountsOnce) {
  run_three_shards();
  ulpgate("merge 1 2 3 --json=whole");
  EXPECT_THAT(ulpgate("report 1 2 3 whole 2").out, HasSubstr("tests:20 passed:19 "));
  EXPECT_THAT(ulpgate("report 1 1 2").out, HasSubstr("only a part of their run"));
  EXPECT_EQ(ulpgate("accept --known-failures=known --prune 1 1 2 2").status, 2);
  folder_.write("doubled", file("1") + file("1") + file("2") + file("2"));
  EXPECT_EQ(ulpgate("diff whole doubled").status, 1);
  folder_.write("twice", file("whole") + file("whole"));
  EXPECT_THAT(ulpgate("diff whole twice").out, HasSubstr("compared:20 "));
}

TEST_F(Shards, ACaseThatIsRedOnceCountsAsRed) {
  ulpgate(cases + "--json=green", "UNRULY_DOES=nothing");
  ulpgate(cases + "--json=red");
  for (const std::string files : {"green red", "red green"}) {
    const Outcome outcome = ulpgate("report " + files);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, HasSubstr("tests:20 passed:19 "));
  }
}

TEST_F(Shards, ALoneShardIsNoWholeRunToDiff) {
  ulpgate(cases + "--json=whole");
  ulpgate(cases + "--json=half --shard=1/2");
  EXPECT_EQ(ulpgate("diff whole half").status, 1);
  EXPECT_EQ(ulpgate("diff half half").status, 0);
}

}  // namespace
}  // namespace ulpgate::test
