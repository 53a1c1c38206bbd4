add_library(
  frame_kernels STATIC
  compiler/channels.cpp
  compiler/clifford.cpp
  compiler/lower.cpp
  compiler/schedule.cpp
  cpu/run.cpp
  cpu/target_scalar.cpp
  faults/parities.cpp
  faults/program.cpp
  faults/sites.cpp
  faults/trace.cpp
  formats.cpp
  margins.cpp
  parsing.cpp
  reference/reference.cpp
  reference/tableau.cpp
  syndromes.cpp)
target_link_libraries(frame_kernels PUBLIC common_kernels)

# cpu/run.cpp chooses among them at run time.
add_simd_levels(frame_kernels "-mavx2;-mbmi2" "-mavx512f;-mavx512bw;-mbmi2")

# Gates read a row as SIMD words, and hits read it as 32-bit words.
target_compile_options(frame_kernels PUBLIC -fno-strict-aliasing)
# The interpreter picks each step's loop faster by comparisons than by an indirect jump.
target_compile_options(frame_kernels PRIVATE -fno-jump-tables)
