// Measures the memory bandwidth that the DRAM rows are held against.
#pragma once

namespace bench {

/// Bytes read plus bytes written per second: the best that a plain read or `memcpy` reaches on `threads` threads.
double measure_bandwidth(int threads);

} // namespace bench
