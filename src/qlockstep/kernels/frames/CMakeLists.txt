# The Pauli-frame kernels, with no Python in them. They take the options of `kernels`, but only its threads.
add_library(
  frame_kernels STATIC
  ../cpu/idle_threads.cpp
  ../cpu/team.cpp
  compiler/channels.cpp
  compiler/clifford.cpp
  compiler/lower.cpp
  compiler/schedule.cpp
  cpu/run.cpp
  cpu/target_scalar.cpp
  formats.cpp)

# Only these files use more than the baseline CPU; cpu/run.cpp chooses among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(frame_kernels PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
  set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi2")
  set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mbmi2")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(frame_kernels PRIVATE cpu/target_neon.cpp)
endif()

# Gates read a row as SIMD words, and hits read it as 32-bit words.
target_compile_options(frame_kernels PUBLIC $<TARGET_PROPERTY:kernels,INTERFACE_COMPILE_OPTIONS> -fno-strict-aliasing)
target_compile_features(frame_kernels PUBLIC cxx_std_20)
target_include_directories(frame_kernels PUBLIC ..)
set_target_properties(frame_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)
target_link_libraries(frame_kernels PUBLIC Threads::Threads)
# The interpreter picks each step's loop faster by comparisons than by an indirect jump.
target_compile_options(frame_kernels PRIVATE -fno-jump-tables)
