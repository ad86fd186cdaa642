// Every built-in op.
#pragma once

#include <tensorops/op/activation.hpp>
#include <tensorops/op/allocate.hpp>
#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/compare.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/elementary.hpp>
#include <tensorops/op/embedding_bag.hpp>
#include <tensorops/op/extents.hpp>
#include <tensorops/op/gather.hpp>
#include <tensorops/op/matmul.hpp>
#include <tensorops/op/normalize.hpp>
#include <tensorops/op/reduce.hpp>
#include <tensorops/op/reshape.hpp>
#include <tensorops/op/scaled_sum.hpp>
#include <tensorops/op/slice.hpp>
#include <tensorops/op/transpose.hpp>
