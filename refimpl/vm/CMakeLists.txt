# Virtual memory: the model, and in folders below it the policies and workloads that run on it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(perdure-vm SHARED ${sources})
target_include_directories(perdure-vm PUBLIC ../include)
target_compile_options(perdure-vm PRIVATE -fno-semantic-interposition)

perdure_test(vm_structures_test perdure-vm)
perdure_test(vm_system_test perdure-vm)
perdure_test(vm_isolation perdure-vm)
