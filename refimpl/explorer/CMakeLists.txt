# The litmus engine: the machines, and the search over them.
file(GLOB sources CONFIGURE_DEPENDS *.c ../machine/*.c ../machine/*/*.c)
add_library(perdure-engine SHARED ${sources})
target_include_directories(perdure-engine PUBLIC ../include)

perdure_test(machine_test perdure-engine)
perdure_test(hops_test perdure-engine)
perdure_test(explorer_test perdure-engine)
