# cmake -S benchmarks/dvm -B build/dvm && cmake --build build/dvm && build/dvm/validation
cmake_minimum_required(VERSION 3.20)
project(dvm-benchmark LANGUAGES C)

set(CMAKE_BUILD_TYPE Release)
add_subdirectory(../../refimpl refimpl EXCLUDE_FROM_ALL)
add_executable(validation validation.c)
target_link_libraries(validation PRIVATE perdure-vm)
