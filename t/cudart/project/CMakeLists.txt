cmake_minimum_required(VERSION 3.20)
project(example LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
enable_testing()

add_library(steps STATIC step.cu)
add_executable(linked linked.cu)
target_link_libraries(linked steps)
set_target_properties(steps linked PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
add_test(NAME linked COMMAND linked)

# These are linked by the host's compiler, with the whole path of NVIDIA's library.
foreach(runtime cudart cudart_static)
  add_executable(${runtime} count.cpp)
  target_link_libraries(${runtime} CUDA::${runtime})
  add_test(NAME ${runtime} COMMAND ${runtime})
endforeach()
