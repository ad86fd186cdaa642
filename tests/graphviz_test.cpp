// Plans as Graphviz.
#include <op/checks.hpp>
#include <tensorops/graphviz.hpp>

TEST_CASE("each stage is a cluster, and a recomputed value is drawn in each stage that computes it") {
    constexpr auto f = [](value x) { return reduce_sum(-x - reduce_max(-x, {1}), {0}); };
    CHECK(to::graphviz(to::plan<to::tensor<float, dyn, 4>>(f)) == R"dot(digraph plan {
  node [shape=box];
  n0 [label="%0 = @param:0 -> f32[dyn, 4]"];
  subgraph cluster_0 {
    label="stage 0";
    n1 [label="%1 = neg(%0) -> f32[dyn, 4]"];
    n2 [label="%2 = reduce_max[axes={1}](%1) -> f32[dyn, 1]"];
  }
  subgraph cluster_1 {
    label="stage 1";
    n3 [label="%1 = neg(%0) -> f32[dyn, 4]"];
    n4 [label="%3 = sub(%1, %2) -> f32[dyn, 4]"];
    n5 [label="%4 = reduce_sum[axes={0}](%3) -> f32[1, 4]"];
  }
  result [label="@return"];
  n0 -> n1;
  n1 -> n2;
  n0 -> n3;
  n3 -> n4;
  n2 -> n4;
  n4 -> n5;
  n5 -> result;
}
)dot");
}
