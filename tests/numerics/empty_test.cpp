#include <gmock/gmock.h>

#include "core/float_math.hpp"
#include "tests/numerics/evaluated.hpp"
#include "tests/support/command.hpp"

namespace ulpgate::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Empty, AProductOverNothingIsTheBiasOrZero) {
  const Evaluated plain(one_op("matmul", {}, {{"src", {2, 0}}, {"wei", {0, 2}}}), "normal");
  EXPECT_THAT(plain["dst"], ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(plain.bounds.at("dst"), Each(0));
  const Evaluated biased(one_op("matmul", {}, {{"src", {2, 0}}, {"wei", {0, 2}}, {"bias", {2}}}),
                         "normal");
  const std::vector<double>& bias = biased["bias"];
  EXPECT_THAT(biased["dst"], ElementsAre(bias[0], bias[1], bias[0], bias[1]));
}

TEST(Empty, AReductionOverNothingOwesItsIdentityIfItHasOne) {
  const auto reduced = [](const char* alg) {
    const Evaluated e(one_op("reduce", {{{"axes", "1"}, {"alg", alg}}}, {{"src", {1, 0}}}),
                      "normal");
    return std::pair(e["dst"].at(0), e.bounds.at("dst").at(0));
  };
  EXPECT_EQ(reduced("sum"), std::pair(0.0, 0.0));
  EXPECT_EQ(reduced("mul"), std::pair(1.0, 0.0));
  EXPECT_EQ(reduced("mean").second, infinity);
}

TEST(Empty, EveryDriverPassesAKernelThatTouchesNothing) {
  for (const std::string problem :
       {"--matmul --bia-dt=undef,f32 0x3:3x4 2x0:0x4 0x2x3:1x3x4", "--reduce 0x3:0x1 3x0:3x1",
        "--lnorm 0x3 3x0", "--bnorm mb0ic3ih2", "--softmax 0x3 3x0", "--eltwise 0x3",
        "--binary 0x3:1x3", "--reorder --ddt=f32,s4 --dtag=ba,aBx8b 3x0"}) {
    const Outcome outcome = run_ulpgate("--backend=model " + problem);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.count(Status::passed), outcome.results.size()) << outcome;
  }
}

}  // namespace
}  // namespace ulpgate::test
