cmake_minimum_required(VERSION 3.18...3.31)
project(kernel_check LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_subdirectory(../../src/qlockstep/kernels kernels)
add_library(sixteen_lanes STATIC target_sixteen_lanes.cpp)
target_link_libraries(sixteen_lanes PUBLIC dense_kernels)

add_executable(kernel_check kernel_check.cpp)
target_link_libraries(kernel_check PRIVATE sixteen_lanes)

add_executable(noise_check noise_check.cpp)
target_link_libraries(noise_check PRIVATE sixteen_lanes density_kernels trajectory_kernels)

add_executable(mps_check mps_check.cpp)
target_link_libraries(mps_check PRIVATE mps_kernels)

add_executable(frame_check frame_check.cpp)
target_link_libraries(frame_check PRIVATE frame_kernels)

add_executable(lane_check lane_check.cpp)
target_link_libraries(lane_check PRIVATE lane_kernels)

add_executable(gradient_check gradient_check.cpp)
target_link_libraries(gradient_check PRIVATE sixteen_lanes density_kernels lane_kernels)

add_executable(near_clifford_check near_clifford_check.cpp)
target_link_libraries(near_clifford_check PRIVATE near_clifford_kernels)
