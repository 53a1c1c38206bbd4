add_library(lane_kernels STATIC program.cpp cpu/run.cpp cpu/slopes.cpp cpu/tallies.cpp cpu/target_scalar.cpp)
target_link_libraries(lane_kernels PUBLIC dense_kernels)

# cpu/run.cpp chooses among them at run time.
add_simd_levels(lane_kernels "-mavx2;-mfma" "-mavx512f;-mavx512dq;-mfma")
