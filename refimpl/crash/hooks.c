/* What -fsanitize=thread and -fsanitize-coverage=trace-pc make the program call. */
#include "access.h"
#include "guard.h"
#include "threads.h"

EXPORT void __tsan_init(void)
{
}

EXPORT void perdure_crash_has_foreign_code(void)
{
    session.has_foreign_code = true;
}

EXPORT void __sanitizer_cov_trace_pc(void)
{
    if (!session.is_watching)
        return;
    threads_tick(CALLER);
    access_settle();
    guard_enter_block(CALLER);
}

EXPORT void __tsan_func_entry(void *return_address)
{
    if (!session.is_watching)
        return;
    threads_tick(CALLER);
    guard_enter_function((uintptr_t)return_address, (uintptr_t)__builtin_frame_address(0));
}

EXPORT void __tsan_func_exit(void)
{
    if (!session.is_watching)
        return;
    access_settle();
    guard_leave_function();
}

#define ACCESS(name, action, size, is_volatile)                                                    \
    EXPORT void __tsan_##name(void *address)                                                       \
    {                                                                                              \
        if (session.is_watching)                                                                   \
            action(address, size, is_volatile, CALLER);                                            \
    }

#define ACCESSES(size)                                                                             \
    ACCESS(read##size, access_load, size, false)                                                   \
    ACCESS(write##size, access_store, size, false)                                                 \
    ACCESS(volatile_read##size, access_load, size, true)                                           \
    ACCESS(volatile_write##size, access_store, size, true)                                         \
    ALIAS(__tsan_unaligned_read##size, __tsan_read##size);                                         \
    ALIAS(__tsan_unaligned_write##size, __tsan_write##size);                                       \
    ALIAS(__tsan_unaligned_volatile_read##size, __tsan_volatile_read##size);                       \
    ALIAS(__tsan_unaligned_volatile_write##size, __tsan_volatile_write##size)

ACCESSES(1);
ACCESSES(2);
ACCESSES(4);
ACCESSES(8);
ACCESSES(16);
ACCESS(vptr_read, access_load, sizeof(void *), false)
ACCESS(vptr_update, access_store, sizeof(void *), false)

EXPORT void __tsan_read_range(void *address, size_t size)
{
    if (session.is_watching)
        access_load(address, size, false, CALLER);
}

EXPORT void __tsan_write_range(void *address, size_t size)
{
    if (session.is_watching)
        access_store(address, size, false, CALLER);
}
