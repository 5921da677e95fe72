#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

// An f16 matmul that aligns its products by their factors' exponents, as NVIDIA's tensor cores do.
class TensorCore : public PythonTest {
  void SetUp() override {
    require("numpy");
    folder_.write("k.py", R"(
import numpy as np
def configure(bits="24", flush="false"):
    global BITS, FLUSHES
    BITS, FLUSHES = int(bits), flush == "true"
def exponent(x):
    return np.where(x == 0, -999, np.maximum(np.frexp(x)[1] - 1, -14))
def matmul(node, src, wei):
    a, b = src.astype("f8")[:, :, None], wei.astype("f8")[None]
    a = np.where(abs(a) < 2.0**-14, 0, a) if FLUSHES else a
    step = 2.0 ** np.maximum((exponent(a) + exponent(b)).max(1, keepdims=True) + 1 - BITS, -200)
    return (np.trunc(a * b / step) * step).sum(1).astype(node.dtype)
)");
  }

 protected:
  int status_of(const std::string& settings) const {
    return run_ulpgate("--backend=python:file=k.py" + settings +
                           " --matmul --dt=f16:f16:f32 --fill=tiny --seed=1..5 64x2:2x64 16x4:4x16",
                       folder_.path())
        .status;
  }
};

TEST_F(TensorCore, MayAlignASubnormalAsTheLeastNormalValue) { EXPECT_EQ(status_of(""), 0); }

TEST_F(TensorCore, MayNeitherFlushItNorKeepFarFewerBits) {
  EXPECT_EQ(status_of(":flush=true"), 1);
  EXPECT_EQ(status_of(":bits=18"), 1);
}

TEST_F(TensorCore, IsNotAdmittedWhereAdditionsRoundToNearest) {
  EXPECT_EQ(status_of(" --contract=acc-rounding=nearest"), 1);
}

}  // namespace
}  // namespace ulpgate::test
