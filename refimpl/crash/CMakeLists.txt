# The runtime that `perdure cc` links into a program in place of ThreadSanitizer's.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    return()
endif()
enable_language(ASM)

file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
add_library(perdure-crash SHARED ${sources})
target_include_directories(perdure-crash PRIVATE ../include)
target_compile_definitions(perdure-crash PRIVATE _GNU_SOURCE)
set_target_properties(perdure-crash PROPERTIES C_VISIBILITY_PRESET hidden)
# It defines functions that _FORTIFY_SOURCE would define again.
target_compile_options(perdure-crash PRIVATE -U_FORTIFY_SOURCE -mcx16 -ftls-model=initial-exec)
target_link_options(perdure-crash PRIVATE LINKER:-z,now LINKER:-z,defs LINKER:-Bsymbolic-functions)
find_package(Threads REQUIRED)
target_link_libraries(perdure-crash PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
