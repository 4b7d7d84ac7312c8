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
# Each load goes through several of these files.
if(NOT PERDURE_TESTS)
    include(CheckIPOSupported)
    check_ipo_supported(RESULT has_ipo LANGUAGES C)
    set_target_properties(perdure-crash PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${has_ipo})
endif()
find_package(Threads REQUIRED)
target_link_libraries(perdure-crash PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(SKBUILD)
    install(TARGETS perdure-crash LIBRARY DESTINATION lib COMPONENT wheel)
endif()
