cmake_minimum_required(VERSION 3.18...3.31)
project(qlockstep LANGUAGES CXX)
# Nothing here is a C++ module, and Clang would need a further tool to find that out.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

add_subdirectory(src/qlockstep/kernels)

set(KERNELS src/qlockstep/kernels)
set(BINDING ${KERNELS}/dense/binding)
nanobind_add_module(_native NOMINSIZE ${BINDING}/module.cpp ${BINDING}/outputs.cpp ${BINDING}/programs.cpp
                    ${BINDING}/slices.cpp ${BINDING}/states.cpp ${BINDING}/sums.cpp ${BINDING}/sweeps.cpp
                    ${KERNELS}/density/binding.cpp ${KERNELS}/lanes/binding.cpp ${KERNELS}/trajectories/binding.cpp)
target_link_libraries(_native PRIVATE density_kernels lane_kernels trajectory_kernels)
install(TARGETS _native LIBRARY DESTINATION qlockstep/kernels)

nanobind_add_module(_frames NOMINSIZE ${KERNELS}/frames/binding/data.cpp ${KERNELS}/frames/binding/faults.cpp
                    ${KERNELS}/frames/binding/module.cpp)
target_link_libraries(_frames PRIVATE frame_kernels)
install(TARGETS _frames LIBRARY DESTINATION qlockstep/kernels)

nanobind_add_module(_mps NOMINSIZE ${KERNELS}/mps/binding.cpp)
target_link_libraries(_mps PRIVATE mps_kernels)
install(TARGETS _mps LIBRARY DESTINATION qlockstep/kernels)

nanobind_add_module(_near_clifford NOMINSIZE ${KERNELS}/near_clifford/binding.cpp)
target_link_libraries(_near_clifford PRIVATE near_clifford_kernels)
install(TARGETS _near_clifford LIBRARY DESTINATION qlockstep/kernels)

nanobind_add_module(_scanner NOMINSIZE src/qlockstep/readers/qiskit/scanner.cpp)
target_compile_features(_scanner PRIVATE cxx_std_20)
install(TARGETS _scanner LIBRARY DESTINATION qlockstep/readers/qiskit)
