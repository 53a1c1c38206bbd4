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

# Only these files use more than the baseline CPU; cpu/run.cpp chooses among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(frame_kernels PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
  set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi2")
  set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mbmi2")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(frame_kernels PRIVATE cpu/target_neon.cpp)
endif()

# Gates read a row as SIMD words, and hits read it as 32-bit words.
target_compile_options(frame_kernels PUBLIC -fno-strict-aliasing)
# The interpreter picks each step's loop faster by comparisons than by an indirect jump.
target_compile_options(frame_kernels PRIVATE -fno-jump-tables)
