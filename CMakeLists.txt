cmake_minimum_required(VERSION 3.18...3.31)
project(qlockstep LANGUAGES CXX)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

add_subdirectory(src/qlockstep/kernels)

set(BINDING src/qlockstep/kernels/dense/binding)
nanobind_add_module(_native NOMINSIZE ${BINDING}/module.cpp ${BINDING}/outputs.cpp ${BINDING}/programs.cpp
                    ${BINDING}/slices.cpp ${BINDING}/states.cpp ${BINDING}/sweeps.cpp)
target_link_libraries(_native PRIVATE dense_kernels)
install(TARGETS _native LIBRARY DESTINATION qlockstep/kernels)

nanobind_add_module(_frames NOMINSIZE src/qlockstep/kernels/frames/binding.cpp)
target_link_libraries(_frames PRIVATE frame_kernels)
install(TARGETS _frames LIBRARY DESTINATION qlockstep/kernels)
