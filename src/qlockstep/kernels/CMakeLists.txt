# The kernels as libraries with no Python in them, so that tests can build them for sanitizers and other CPUs.
add_library(common_kernels STATIC common/idle_threads.cpp common/team.cpp)

# Same bits: the compiler may neither fuse nor reassociate, whatever flags the environment brings.
target_compile_options(common_kernels PUBLIC -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra
                                             -Wno-missing-field-initializers -Wno-psabi)
target_compile_features(common_kernels PUBLIC cxx_std_20)
target_include_directories(common_kernels PUBLIC .)
find_package(Threads REQUIRED)
target_link_libraries(common_kernels PUBLIC Threads::Threads)

add_subdirectory(dense)
add_subdirectory(density)
add_subdirectory(frames)
add_subdirectory(lanes)
add_subdirectory(mps)
add_subdirectory(near_clifford)
add_subdirectory(trajectories)
set_target_properties(common_kernels dense_kernels density_kernels frame_kernels lane_kernels mps_kernels
                      near_clifford_kernels trajectory_kernels
                      PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
