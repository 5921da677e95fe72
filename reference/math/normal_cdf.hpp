#pragma once

#include "reference/math/exp.hpp"

namespace ulpgate {

// erfc(-x / sqrt(2)) / 2, on the terms of portable_exp. The tail beyond a = |x| is
// exp(-a^2 / 2) / (a + 5) times a smooth function of t = (a - 5) / (a + 5).
inline double normal_cdf(double x) {
  // Its Chebyshev interpolant for t from -1 to 0.8, past which the exp is 0.
  constexpr std::array<double, 22> smooth{
      0.769193049750063,       -0.6653825028900566,     0.4953056159699729,
      -0.3135331566713155,     0.1650203661705477,      -0.06911863870593457,
      0.020795066796986835,    -0.0029933767764126432,  -0.0007978693727267147,
      0.0005448991155001391,   -5.937585607749784e-05,  -4.97630739257587e-05,
      1.668158401466111e-05,   3.981726147653263e-06,   -2.7698664325162566e-06,
      -3.3824609511126204e-07, 4.33569621808302e-07,    4.422639443334882e-08,
      -6.583130218234455e-08,  -1.0600037220505142e-08, 7.299481461280273e-09,
      2.1098846011093588e-09};
  const double inverse = 1 / (std::abs(x) + 5);
  const double tail = portable_exp(-x * x / 2) * inverse * polynomial(smooth, 1 - 10 * inverse);
  return x > 0 ? 1 - tail : tail;
}

}  // namespace ulpgate
