#include "backends/model/sum.hpp"

#include <algorithm>

namespace ulpgate::model {
namespace {

// The arguments of sum(), for its faulty versions.
struct Job {
  const Call& call;
  const Summation& summation;
  const Terms& terms;
  const Place& place;
  Lanes& sums;

  Lanes part(int64_t first, int64_t end) const {
    Lanes partial{};
    add_in_order(summation, terms, {first, end - first}, partial);
    return partial;
  }
  Lanes whole(Order order, int64_t splits = 1) const {
    Lanes total{};
    add_in_order({summation.accumulator, order, summation.chunk, splits}, terms, {0, terms.count},
                 total);
    return total;
  }
  void add(const Lanes& more) const {
    summation.accumulator.add(std::span(sums).first(terms.lanes), more.data());
  }
};

void lose_last_term(const Job& job) { job.sums = job.part(0, job.terms.count - 1); }

void lose_one_term(const Job& job) {
  const int64_t n = job.terms.count;
  job.sums = job.part(0, n);
  if (const auto lane = job.place.middle) {
    job.sums[*lane] =
        job.summation.accumulator.round(job.part(0, n / 2)[*lane] + job.part(n / 2 + 1, n)[*lane]);
  }
}

// The last vector is moved back to end with the row, and is not masked.
void overlap_tail(const Job& job) {
  constexpr int64_t width = 8;
  const int64_t n = job.terms.count;
  if (n < width || n % width == 0) {
    job.sums = job.part(0, n);
  } else {
    job.sums = job.part(0, n - n % width);
    job.add(job.part(n - width, n));
  }
}

void pass_partials_in_bf16(const Job& job) {
  const int64_t n = job.terms.count;
  job.sums = {};
  for (Lanes partial : {job.part(0, n / 2), job.part(n / 2, n)}) {
    Format::of(DType::bf16).round(partial);
    job.add(partial);
  }
}

double saturate_s16(double value) { return std::clamp<double>(value, INT16_MIN, INT16_MAX); }
double wrap_s16(double value) { return static_cast<int16_t>(static_cast<int64_t>(value)); }

// As x86's pmaddubsw does.
void saturate_pairs(const Job& job) {
  if (!job.summation.is_of_integers) {
    job.sums = job.part(0, job.terms.count);
    return;
  }
  job.sums = {};
  for (int64_t k = 0; k < job.terms.count; k += 2) {
    Lanes pair = job.part(k, std::min(k + 2, job.terms.count));
    for (double& value : pair) value = saturate_s16(value);
    job.add(pair);
  }
}

// Adds one term after another, and passes each partial sum of integers through `hold`.
template <double (*hold)(double)>
void add_in_s16(const Job& job) {
  job.sums = {};
  Lanes term;
  for (int64_t k = 0; k < job.terms.count; ++k) {
    job.terms.fetch(k, term);
    job.add(term);
    for (size_t lane = 0; job.summation.is_of_integers && lane < job.terms.lanes; ++lane)
      job.sums[lane] = hold(job.sums[lane]);
  }
}

void start_where_the_run_says(const Job& job) {
  const int64_t start = job.call.earlier_runs % job.terms.count;
  job.sums = job.part(start, job.terms.count);
  job.add(job.part(0, start));
}

void reorder_at_the_edge(const Job& job) {
  job.sums = job.whole(Order::chunks);
  const Lanes other = job.whole(Order::lanes);
  for (size_t lane = 0; lane < job.terms.lanes; ++lane) {
    if (job.place.edge[lane]) job.sums[lane] = other[lane];
  }
}

void reorder_a_lone_row(const Job& job) {
  job.sums = job.whole(job.place.rows == 1 ? Order::lanes : Order::chunks);
}

void split_among_threads(const Job& job) { job.sums = job.whole(Order::split_k, job.call.threads); }

// Two threads add their shares to one element at once, and the second's is overwritten.
void lose_a_race(const Job& job) {
  const int64_t n = job.terms.count;
  job.sums = job.part(0, n);
  if (const auto lane = job.place.middle) {
    job.sums[*lane] = job.part(0, ceil_div(n, job.call.threads))[*lane];
  }
}

constexpr std::pair<Fault, void (*)(const Job&)> faulty_sums[] = {
    {Fault("last-term-lost"), lose_last_term},
    {Fault("one-term-lost"), lose_one_term},
    {Fault("tail-added-twice"), overlap_tail},
    {Fault("partials-in-bf16"), pass_partials_in_bf16},
    {Fault("pairs-saturate-s16"), saturate_pairs},
    {Fault("s16-sum-wraps"), add_in_s16<wrap_s16>},
    {Fault("s16-sum-saturates"), add_in_s16<saturate_s16>},
    {Fault("order-depends-on-run"), start_where_the_run_says},
    {Fault("order-depends-on-position"), reorder_at_the_edge},
    {Fault("order-depends-on-batch"), reorder_a_lone_row},
    {Fault("order-depends-on-threads"), split_among_threads},
    {Fault("race-loses-partial"), lose_a_race},
};

}  // namespace

Summation summation_for(const Call& call, bool integers) {
  if (!integers) {
    Summation summation = call.arithmetic.summation;
    summation.race = call.earlier_runs;
    return summation;
  }
  const bool in_f32 = call.has("integers-added-in-f32");
  return {.accumulator = Format::of(in_f32 ? DType::f32 : DType::f64), .is_of_integers = true};
}

void sum(const Call& call, const Summation& summation, const Terms& terms, const Place& place,
         Lanes& sums) {
  for (const auto& [fault, faulty_sum] : faulty_sums) {
    if (call.has(fault)) return faulty_sum({call, summation, terms, place, sums});
  }
  add_in_order(summation, terms, {0, terms.count}, sums);
}

}  // namespace ulpgate::model
