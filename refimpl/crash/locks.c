/*
 * A lock's state stays in the program's own object, and changes through the C
 * library's calls that never block. So a lock that lives in a pool persists, or
 * fails to, like any other data.
 */
#include "locks.h"

#include "access.h"
#include "record.h"
#include "threads.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

struct object {
    void *address;
    size_t size;
    uintptr_t pc;
};

#define OBJECT(pointer) ((struct object){(void *)(pointer), sizeof *(pointer), CALLER})

/* A call on an object. It returns 0 or an error number, which is EBUSY if it would block. */
typedef int attempt(void *object);

enum patience { NEVER_WAITS, MAY_TIME_OUT, WAITS };

/* Until there is a second thread, glibc leaves out the `lock` prefix. */
static int update(struct object object, attempt *call)
{
    if (threads_started())
        record_fence(LOCKED, false, object.pc);
    access_read(object.address, object.size, object.pc);
    access_write(object.address, object.size, object.pc);
    int error = call ? call(object.address) : 0;
    access_done();
    return error;
}

void locks_synchronise(void *object, size_t size, uintptr_t pc)
{
    update((struct object){object, size, pc}, NULL);
}

static int acquire(struct object lock, attempt *try_lock, enum patience patience)
{
    access_reach_shared(lock.address, lock.pc);
    for (;;) {
        int error = update(lock, try_lock);
        if (error != EBUSY || patience == NEVER_WAITS)
            return error;
        if (patience == WAITS)
            threads_note_refusal();
        if (!threads_wait(lock.address, patience == MAY_TIME_OUT, lock.pc))
            return ETIMEDOUT;
    }
}

static int release(struct object lock, attempt *unlock)
{
    int error = update(lock, unlock);
    threads_wake_all(lock.address);
    return error;
}

#define ATTEMPT(name, function)                                                                    \
    static int name(void *object)                                                                  \
    {                                                                                              \
        return function(object);                                                                   \
    }

ATTEMPT(try_mutex, pthread_mutex_trylock)
ATTEMPT(unlock_mutex, pthread_mutex_unlock)
ATTEMPT(try_reading, pthread_rwlock_tryrdlock)
ATTEMPT(try_writing, pthread_rwlock_trywrlock)
ATTEMPT(unlock_rwlock, pthread_rwlock_unlock)
ATTEMPT(try_spinlock, pthread_spin_trylock)
ATTEMPT(unlock_spinlock, pthread_spin_unlock)

#define LOCK(function, pointer, try_lock, patience)                                                \
    EXPORT int WRAPPER(function)(pointer lock)                                                     \
    {                                                                                              \
        return session.is_watching ? acquire(OBJECT(lock), try_lock, patience) : function(lock);   \
    }

#define TIMED_LOCK(function, pointer, try_lock)                                                    \
    EXPORT int WRAPPER(function)(pointer lock, const struct timespec *deadline)                    \
    {                                                                                              \
        return session.is_watching ? acquire(OBJECT(lock), try_lock, MAY_TIME_OUT)                 \
                                   : function(lock, deadline);                                     \
    }

#define UNLOCK(function, pointer, unlock)                                                          \
    EXPORT int WRAPPER(function)(pointer lock)                                                     \
    {                                                                                              \
        if (!session.is_watching)                                                                  \
            return function(lock);                                                                 \
        access_reach_shared((void *)lock, CALLER);                                                 \
        return release(OBJECT(lock), unlock);                                                      \
    }

LOCK(pthread_mutex_lock, pthread_mutex_t *, try_mutex, WAITS)
LOCK(pthread_mutex_trylock, pthread_mutex_t *, try_mutex, NEVER_WAITS)
TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t *, try_mutex)
UNLOCK(pthread_mutex_unlock, pthread_mutex_t *, unlock_mutex)

LOCK(pthread_rwlock_rdlock, pthread_rwlock_t *, try_reading, WAITS)
LOCK(pthread_rwlock_wrlock, pthread_rwlock_t *, try_writing, WAITS)
LOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t *, try_reading, NEVER_WAITS)
LOCK(pthread_rwlock_trywrlock, pthread_rwlock_t *, try_writing, NEVER_WAITS)
TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t *, try_reading)
TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t *, try_writing)
UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t *, unlock_rwlock)

LOCK(pthread_spin_lock, pthread_spinlock_t *, try_spinlock, WAITS)
LOCK(pthread_spin_trylock, pthread_spinlock_t *, try_spinlock, NEVER_WAITS)

/* This one is a plain store. */
EXPORT int WRAPPER(pthread_spin_unlock)(pthread_spinlock_t *lock)
{
    if (!session.is_watching)
        return pthread_spin_unlock(lock);
    access_reach_shared((void *)lock, CALLER);
    access_write((void *)lock, sizeof *lock, CALLER);
    int error = unlock_spinlock((void *)lock);
    access_done();
    threads_wake_all((void *)lock);
    return error;
}

/* Condition variables. No wake-up is spurious. */

static int await(pthread_cond_t *condition, struct object mutex, bool may_time_out)
{
    access_reach_shared(condition, mutex.pc);
    int error = release(mutex, unlock_mutex);
    if (error)
        return error;
    bool was_woken = threads_wait(condition, may_time_out, mutex.pc);
    error = acquire(mutex, try_mutex, WAITS);
    return error || was_woken ? error : ETIMEDOUT;
}

EXPORT int WRAPPER(pthread_cond_wait)(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return session.is_watching ? await(condition, OBJECT(mutex), false)
                               : pthread_cond_wait(condition, mutex);
}

EXPORT int WRAPPER(pthread_cond_timedwait)(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                           const struct timespec *deadline)
{
    return session.is_watching ? await(condition, OBJECT(mutex), true)
                               : pthread_cond_timedwait(condition, mutex, deadline);
}

EXPORT int WRAPPER(pthread_cond_signal)(pthread_cond_t *condition)
{
    if (!session.is_watching)
        return pthread_cond_signal(condition);
    access_reach_shared(condition, CALLER);
    threads_wake_one(condition, CALLER);
    return 0;
}

EXPORT int WRAPPER(pthread_cond_broadcast)(pthread_cond_t *condition)
{
    if (!session.is_watching)
        return pthread_cond_broadcast(condition);
    access_reach_shared(condition, CALLER);
    threads_wake_all(condition);
    return 0;
}

/* Semaphores, which report errors through errno. */

static int try_semaphore(void *semaphore)
{
    return sem_trywait(semaphore) == 0 ? 0 : errno == EAGAIN ? EBUSY : errno;
}

static int post_semaphore(void *semaphore)
{
    return sem_post(semaphore) == 0 ? 0 : errno;
}

static int through_errno(int error)
{
    if (error)
        errno = error == EBUSY ? EAGAIN : error;
    return error ? -1 : 0;
}

EXPORT int WRAPPER(sem_wait)(sem_t *semaphore)
{
    return session.is_watching ? through_errno(acquire(OBJECT(semaphore), try_semaphore, WAITS))
                               : sem_wait(semaphore);
}

EXPORT int WRAPPER(sem_trywait)(sem_t *semaphore)
{
    return session.is_watching
               ? through_errno(acquire(OBJECT(semaphore), try_semaphore, NEVER_WAITS))
               : sem_trywait(semaphore);
}

EXPORT int WRAPPER(sem_timedwait)(sem_t *semaphore, const struct timespec *deadline)
{
    return session.is_watching
               ? through_errno(acquire(OBJECT(semaphore), try_semaphore, MAY_TIME_OUT))
               : sem_timedwait(semaphore, deadline);
}

EXPORT int WRAPPER(sem_post)(sem_t *semaphore)
{
    if (!session.is_watching)
        return sem_post(semaphore);
    access_reach_shared(semaphore, CALLER);
    return through_errno(release(OBJECT(semaphore), post_semaphore));
}

/* Barriers and pthread_once() have no call that never blocks, so their state is kept here. */

static struct table barrier_sizes, barrier_arrivals, running_onces;

EXPORT int WRAPPER(pthread_barrier_init)(pthread_barrier_t *barrier,
                                         const pthread_barrierattr_t *attributes, unsigned count)
{
    if (session.is_watching) {
        *table_at(&barrier_sizes, (uintptr_t)barrier) = count;
        *table_at(&barrier_arrivals, (uintptr_t)barrier) = 0;
    }
    return pthread_barrier_init(barrier, attributes, count);
}

EXPORT int WRAPPER(pthread_barrier_wait)(pthread_barrier_t *barrier)
{
    if (!session.is_watching)
        return pthread_barrier_wait(barrier);
    access_reach_shared(barrier, CALLER);
    update(OBJECT(barrier), NULL);
    uint64_t *arrivals = table_at(&barrier_arrivals, (uintptr_t)barrier);
    if (++*arrivals == table_get(&barrier_sizes, (uintptr_t)barrier)) {
        *arrivals = 0;
        threads_wake_all(barrier);
        return PTHREAD_BARRIER_SERIAL_THREAD;
    }
    threads_wait(barrier, false, CALLER);
    return update(OBJECT(barrier), NULL);
}

EXPORT int WRAPPER(pthread_once)(pthread_once_t *once, void initialise(void))
{
    if (!session.is_watching)
        return pthread_once(once, initialise);
    access_reach_shared(once, CALLER);
    while (table_get(&running_onces, (uintptr_t)once))
        threads_wait(once, false, CALLER);
    access_read(once, sizeof *once, CALLER);
    bool is_first = *once == PTHREAD_ONCE_INIT;
    access_done();
    *table_at(&running_onces, (uintptr_t)once) = true;
    int error = pthread_once(once, initialise);
    *table_at(&running_onces, (uintptr_t)once) = false;
    if (is_first)
        release(OBJECT(once), NULL);
    return error;
}
