# What a saved image's replay script preloads. src/perdure/native/libraries.py builds it for use.
if(TARGET perdure-crash)
    add_library(perdure-replay OBJECT replay.c)
    target_compile_definitions(perdure-replay PRIVATE _GNU_SOURCE)
    target_compile_options(perdure-replay PRIVATE -U_FORTIFY_SOURCE)
endif()
