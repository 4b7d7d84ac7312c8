#ifndef PERDURE_CRASH_CONFINE_H
#define PERDURE_CRASH_CONFINE_H

/*
 * Has the kernel refuse this process and its children any change to a file outside
 * `folder`. This backs up libc_paths.c, which cannot see system() or a raw system
 * call. It does nothing on a kernel without Landlock's third version (Linux 6.2).
 */
void confine_to(const char *folder);

#endif
