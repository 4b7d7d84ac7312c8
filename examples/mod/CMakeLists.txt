# Builds against an installed library: see docs/guides/mod.md.
cmake_minimum_required(VERSION 3.20)
project(mod-examples LANGUAGES C)

if(NOT TARGET perdure::mod)
    find_package(perdure-mod REQUIRED)
endif()
foreach(example kv reservations)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} perdure::mod)
endforeach()
