# The litmus engine: the machines, and the search over them.
file(GLOB sources CONFIGURE_DEPENDS *.c ../machine/*.c ../machine/*/*.c)
add_library(perdure-engine SHARED ${sources})
target_include_directories(perdure-engine PUBLIC ../include)

# The search spends its time in small functions of the machine's files.
if(NOT PERDURE_TESTS)
    include(CheckIPOSupported)
    check_ipo_supported(RESULT can_inline_across_files)
    set_target_properties(perdure-engine PROPERTIES
                          INTERPROCEDURAL_OPTIMIZATION ${can_inline_across_files})
    target_compile_options(perdure-engine PRIVATE -fno-semantic-interposition)
endif()

if(SKBUILD)
    install(TARGETS perdure-engine LIBRARY DESTINATION lib COMPONENT wheel)
endif()

perdure_test(machine_test perdure-engine)
perdure_test(hops_test perdure-engine)
perdure_test(explorer_test perdure-engine)
