#include <filesystem>

#include "tests/python/python_test.hpp"
#include "tests/support/replaced.hpp"

namespace ulpgate::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string one_matmul = " --matmul --fill=normal 3x4:4x5";

class PythonBackend : public PythonTest {
  void SetUp() override { require("numpy ml_dtypes"); }

 protected:
  // `arguments` follow the backend's name at once, so they may start with more settings.
  Outcome run(const std::string& kernels, const std::string& arguments) const {
    folder_.write("k.py", "import os, signal, sys, time\nimport numpy as np\n" + kernels + "\n");
    return run_ulpgate("--backend=python:file=k.py" + arguments, folder_.path());
  }

  Outcome run_matmul(const std::string& body, const std::string& arguments = one_matmul) const {
    return run("def matmul(node, src, wei):\n    " + body, arguments);
  }
};

TEST_F(PythonBackend, ACornersFaultIsNotBlamedForWorseElsewhere) {
  const std::string kernel =
      "def reorder(node, src):\n    y = (src.view('u4') & 0xffff0000).view('f4')\n";
  const std::string arguments = " --reorder --ddt=bf16 --fill=normal 1100x1030";
  const std::string end = "    return y.astype(node.dtype)";
  EXPECT_EQ(run(kernel + end, arguments).results.at(0).cause, "store-truncates");
  EXPECT_EQ(run(kernel + "    y[1024:] = 0\n" + end, arguments).results.at(0).cause,
            "beyond-limit");
}

TEST_F(PythonBackend, JudgesAThreeLineMatmul) {
  const std::string arguments = " --matmul --stag=ab,ba 20x512:512x18 2x3x4:1x4x5";
  const Outcome right = run_matmul("return src @ wei", arguments);
  EXPECT_EQ(right.status, 0) << right;
  const Outcome cut = run_matmul("return src.astype('f2').astype('f4') @ wei", arguments);
  EXPECT_EQ(cut.status, 1) << cut;
}

TEST_F(PythonBackend, TheExampleKernelsPass) {
  const Outcome outcome = run_ulpgate(
      "--backend=python:file=examples/numpy_kernels.py --batch=inputs/smoke", source_path(""));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(PythonBackend, PassesStridesTypesAndTypedAttributes) {
  const Outcome outcome = run(R"(
def reduce(node, src):
    assert (src.dtype.name, src.strides, src.flags.owndata) == ("bfloat16", (2, 6), False)
    assert node.attrs == {"alg": "max", "axes": (1,), "p": 2.0, "eps": 0.0}, node.attrs
    return src.max(node.attrs["axes"], keepdims=True))",
                              " --reduce --alg=max --sdt=bf16 --ddt=bf16 --stag=ba --fill=normal "
                              "3x8:3x1");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(PythonBackend, AReadPastTheEndFails) {
  const Outcome outcome =
      run_matmul("np.lib.stride_tricks.as_strided(src, (13,), (4,)).sum(); return src @ wei");
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  EXPECT_EQ(outcome.results.front().cause, "crash");
}

// Each of these is one more rounding, or one more special case, than the contract has room for.
TEST_F(PythonBackend, DefaultFillsCatchFaultsThatRandomDataHides) {
  const std::pair<const char*, const char*> faults[] = {
      {"def matmul(node, src, wei, bias): return src @ wei + bias.astype('f2')",
       " --matmul --bia-dt=f32 8x4096:4096x8"},
      {"def reduce(node, src): return (src.view('u4') >> 12 << 12).view('f4').sum(1, "
       "keepdims=True)",
       " --reduce 8x40000:8x1"},
      {"def reduce(node, src): return abs(src).sum(1, keepdims=True)",
       " --reduce --alg=norm_lp_power_p_max --p=1 --eps=1e-6 8x300:8x1"},
      {"def softmax(node, src):\n  d = src - src.max(1, keepdims=True)\n  e = np.where(d < -30, 0, "
       "np.exp(d))\n  return e / e.sum(1, keepdims=True)",
       " --softmax 1x10"},
      {"def lnorm(node, src):\n  m, v = src.mean(1), src.var(1, ddof=1)\n  return dict(dst=(src - "
       "m[:, None]) / np.sqrt(v[:, None] + 1e-5), mean=m, var=v)",
       " --lnorm 4x8192"},
      {"def reduce(node, src): return src.sum(1, keepdims=True) / np.float32(4098)",
       " --reduce --alg=mean 32x4099:32x1"},
      {"def reorder(node, src):\n  u = src.view('u4')\n  return ((u + 0x7fff + (u >> 16 & 1)) >> "
       "16).astype('u2').view(node.dtype)",
       " --reorder --ddt=bf16 16x64"},
      {"def reorder(node, src): return np.where(abs(src) > 65504, src * np.inf, src).astype('f2')",
       " --reorder --ddt=f16 16x64"},
  };
  for (const auto& [kernel, problem] : faults) {
    const Outcome outcome = run(kernel, problem);
    EXPECT_GT(outcome.count(Status::failed), 0) << kernel << outcome;
    EXPECT_GT(outcome.count(Status::passed), 0) << kernel << outcome;
  }
}

TEST_F(PythonBackend, AFusedSoftmaxMustSubtractItsMaximum) {
  folder_.write("scores.json", R"({"ulpgate_graph": 1,
    "inputs": {"q": {"shape": [16, 32]}, "k": {"shape": [32, 48]}},
    "ops": [{"name": "s", "op": "matmul", "inputs": {"src": "q", "wei": "k"}},
            {"name": "p", "op": "softmax", "inputs": {"src": "s"}}]})");
  const std::string kernel = R"(
def graph(graph, inputs):
    if len(graph.nodes) == 1: raise NotImplementedError
    s = inputs["q"] @ inputs["k"]
    e = np.exp(s - SHIFT)
    return {"p": e / e.sum(1, keepdims=True)})";
  const std::string arguments = " --graph --fill=balanced,saturating --case=scores.json";
  EXPECT_EQ(
      run(replaced(kernel, "SHIFT", "s.max(1, keepdims=True)"), arguments).count(Status::passed),
      2);
  const Outcome outcome = run(replaced(kernel, "SHIFT", "0"), arguments);
  EXPECT_EQ(outcome.results.at(0).status, Status::passed) << outcome;
  EXPECT_EQ(outcome.results.at(1).status, Status::failed) << outcome;
}

TEST_F(PythonBackend, AKernelMayWriteItsOutputInPlace) {
  const Outcome outcome = run_matmul("return np.matmul(src, wei, out=node.outputs['dst'].array)");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(PythonBackend, NamesWhatWentWrong) {
  const std::pair<const char*, const char*> slips[] = {
      {"return 1 / 0", "ZeroDivisionError"},
      {"return 1 / 0", "k.py\", line 4, in matmul"},
      {"sys.exit(0)", "SystemExit"},
      {"return (src @ wei).T", "expected dst of shape (3, 5), got (5, 3)"},
      {"return (src @ wei).astype('f8')", "expected dst of type float32, got float64"},
      {"src @ wei", "expected an array for dst, got NoneType"},
      {"return {'out': src @ wei}", "returned no dst"},
  };
  for (const auto& [body, message] : slips) {
    const Outcome outcome = run_matmul(body);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr(message));
  }
}

TEST_F(PythonBackend, SkipsOpenly) {
  const Outcome outcome = run_matmul(
      "raise NotImplementedError('not today')",
      one_matmul +
          " --bia-dt=f32 3x4:4x5 --bia-dt= --stag=tiled 3x4:4x5 --lnorm --fill=normal 3x4");
  EXPECT_EQ(outcome.status, 3) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("not today"), HasSubstr("cannot take src, wei, bias"),
                                 HasSubstr("no blocked layouts"),
                                 HasSubstr("k.py has no function lnorm(); it has matmul")));
}

TEST_F(PythonBackend, ACrashOrAHangCostsOneCaseAndLeavesNoProcess) {
  const Outcome outcome =
      run(R"(
def matmul(node, src, wei):
    if len(src) == 2: os.kill(os.getpid(), signal.SIGSEGV)
    if len(src) == 3: os._exit(0)
    if len(src) == 4:
        with open("pid", "w") as file: file.write(str(os.getpid()))
        time.sleep(600)
    return src @ wei)",
          " --timeout=5 --matmul --fill=normal 2x4:4x5 3x4:4x5 4x4:4x5 5x4:4x5");
  ASSERT_EQ(outcome.results.size(), 4) << outcome;
  EXPECT_EQ(outcome.results[0].cause, "crash");
  EXPECT_EQ(outcome.results[1].cause, "crash");
  EXPECT_EQ(outcome.results[2].cause, "timeout");
  EXPECT_EQ(outcome.results[3].status, Status::passed);
  // Neither a process that is gone nor one that waits to be reaped has a program.
  EXPECT_FALSE(std::filesystem::exists("/proc/" + read_file(folder_.path("pid")) + "/exe"));
}

TEST_F(PythonBackend, PrintsGoToStandardError) {
  const Outcome outcome = run_matmul("print('hello'); os.write(1, b'raw'); return src @ wei");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("hello"), HasSubstr("raw")));
  EXPECT_THAT(outcome.out, Not(HasSubstr("hello")));
}

TEST_F(PythonBackend, AFileMayStateAContract) {
  const std::string kernel = R"(
import ml_dtypes
def matmul(node, src, wei):
    return src.astype(ml_dtypes.bfloat16).astype("f4") @ wei
)";
  EXPECT_EQ(run(kernel, one_matmul).status, 1);
  EXPECT_EQ(run(kernel + "CONTRACT = {'operands': 'bf16'}", one_matmul).status, 0);
  EXPECT_THAT(run(kernel + "CONTRACT = {'luck': 1}", one_matmul).err, HasSubstr("'luck'"));
}

TEST_F(PythonBackend, RunsAGraphWholeOrOpByOp) {
  const std::string arguments =
      " --graph --fill=balanced --case=" + source_path("cases/broadcast_matmul.json");
  const Outcome parts = run(R"(
def broadcast(node, src): return np.broadcast_to(src, node.attrs["shape"])
def matmul(node, src, wei): return src @ wei)",
                            arguments);
  ASSERT_EQ(parts.status, 0) << parts;
  EXPECT_TRUE(parts.results[0].op_by_op);
  const Outcome whole = run(R"(
def graph(graph, inputs):
    if len(graph.nodes) != 2: raise NotImplementedError
    return {"y": np.repeat(inputs["row"] @ inputs["w"], 20, 0)})",
                            arguments);
  ASSERT_EQ(whole.status, 0) << whole;
  EXPECT_FALSE(whole.results[0].op_by_op);
}

TEST_F(PythonBackend, HandsSettingsToTheFile) {
  const std::string kernels = R"(
def configure(mode):
    assert (mode, os.environ["OMP_NUM_THREADS"]) == ("fast", "3")
def matmul(node, src, wei): return src @ wei)";
  EXPECT_EQ(run(kernels, ":mode=fast:threads=3" + one_matmul).status, 0);
  const Outcome unknown = run(kernels, ":mode=fast:color=red" + one_matmul);
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("'color'"));
}

TEST_F(PythonBackend, UnpacksAndPacksFourBitValues) {
  const Outcome outcome =
      run("def reorder(node, src):\n"
          "    return src.astype('f').clip(-8, 7).round().astype(node.dtype)",
          " --reorder --fill=full-range --sdt=s4,u4,f4_e2m1,f8_e4m3 --ddt=s4 --stag=ab,ba 5x7");
  EXPECT_EQ(outcome.count(Status::passed), 8) << outcome;
}

TEST_F(PythonBackend, AnExceptionFailsACaseOfAnyType) {
  const Outcome outcome = run_matmul(R"(return {"float32": src}[src.dtype.name] @ wei)",
                                     " --matmul --fill=normal --dt=u8:s8:s32 3x4:4x5");
  EXPECT_EQ(outcome.results.at(0).cause, "backend-error") << outcome;
}

TEST_F(PythonBackend, EndsAsAScriptDoes) {
  const Outcome outcome = run(R"(
import atexit
from multiprocessing.shared_memory import SharedMemory
memory = SharedMemory(create=True, size=16)
log = open("log", "w")
log.write(memory.name)
atexit.register(lambda: open("ended", "w").write("yes"))
def matmul(node, src, wei): return src @ wei)",
                              one_matmul);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(read_file(folder_.path("ended")), "yes");
  const std::string name = read_file(folder_.path("log"));
  ASSERT_NE(name, "");
  EXPECT_FALSE(std::filesystem::exists("/dev/shm/" + name));
}

TEST_F(PythonBackend, ACrashAtExitFailsTheLastCase) {
  const Outcome outcome =
      run("import atexit\natexit.register(os.abort)\ndef matmul(node, src, wei): return src @ wei",
          one_matmul);
  EXPECT_EQ(outcome.results.at(0).cause, "crash") << outcome;
}

TEST_F(PythonBackend, NeitherAHelperNorAForkConfusesIt) {
  const Outcome outcome = run(R"(
if os.fork() == 0:
    time.sleep(600)
def matmul(node, src, wei):
    if len(src) == 2: os.abort()
    if len(src) == 3: os.fork()
    return src @ wei)",
                              " --timeout=60 --matmul --fill=normal 2x4:4x5 3x4:4x5 4x4:4x5");
  EXPECT_EQ(outcome.results.at(0).cause, "crash") << outcome;
  EXPECT_EQ(outcome.count(Status::passed), 2) << outcome;
}

TEST_F(PythonBackend, AFusedKernelMayNotLeaveHardDataToItsParts) {
  const Outcome outcome = run(R"(
def broadcast(node, src): return np.broadcast_to(src, node.attrs["shape"])
def matmul(node, src, wei): return src @ wei
def graph(graph, inputs):
    if inputs["w"].min() < 0: raise NotImplementedError
    return {"y": np.repeat(inputs["row"] @ inputs["w"], 20, 0)})",
                              " --graph --fill=balanced --case=broadcast_matmul.json");
  EXPECT_EQ(outcome.results.at(0).cause, "data-declined") << outcome;
}

// Each guarded buffer that the interpreter shares takes an open file.
TEST_F(PythonBackend, TakesMoreTensorsThanItMayOpenFiles) {
  std::string ops;
  for (int node = 0; node < 150; ++node) {
    ops += std::string(node == 0 ? "" : ",") +
           R"({"op": "reorder", "inputs": {"src": "x"}, "name": "y)" + std::to_string(node) + "\"}";
  }
  folder_.write("g.json",
                R"({"ulpgate_graph": 1, "inputs": {"x": {"shape": [5]}}, "ops": [)" + ops + "]}");
  folder_.write("k.py",
                "def graph(graph, inputs): return dict.fromkeys(graph.outputs, inputs['x'])");
  const Outcome outcome = run_shell(
      "ulimit -n 100; " + ulpgate_path() + " --backend=k.py --graph --fill=normal --case=g.json",
      folder_.path());
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(PythonBackend, AFileThatDoesNotLoadIsAnError) {
  for (const auto& [kernels, message] : {std::pair{"def matmul(:", "SyntaxError"},
                                         {"def mat_mul(node): pass", "defines no kernel"},
                                         {"os._exit(1)", "ended before it had loaded k.py"}}) {
    const Outcome outcome = run(kernels, one_matmul);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  const Outcome outcome = run_shell("ULPGATE_PYTHON=./none " + ulpgate_path() +
                                    " --backend=python:file=k" + one_matmul);
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("cannot start './none'"));
}

}  // namespace
}  // namespace ulpgate::test
