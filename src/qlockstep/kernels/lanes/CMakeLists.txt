add_library(lane_kernels STATIC program.cpp cpu/run.cpp cpu/slopes.cpp cpu/tallies.cpp cpu/target_scalar.cpp)
target_link_libraries(lane_kernels PUBLIC dense_kernels)

# Only these files use more than the baseline CPU; cpu/run.cpp chooses among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(lane_kernels PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
  set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(lane_kernels PRIVATE cpu/target_neon.cpp)
endif()
