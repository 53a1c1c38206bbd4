add_library(trajectory_kernels STATIC circuit.cpp sampler.cpp walk.cpp weights.cpp)
target_link_libraries(trajectory_kernels PUBLIC dense_kernels)
