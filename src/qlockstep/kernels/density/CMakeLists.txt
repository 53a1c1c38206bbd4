add_library(density_kernels STATIC fusion.cpp slopes.cpp transfer.cpp)
target_link_libraries(density_kernels PUBLIC dense_kernels)
