/*
 * perdure-confine runs a program that can change no file outside one folder, and nor can
 * its children. It backs up crash/world/paths.c, which does not see a program that another starts.
 * It needs no privilege and no namespace.
 *
 *     landlock.c    the kernel refuses to write, make or remove a file outside
 *     filter.c      seccomp stops the calls that Landlock does not cover
 *     supervisor.c  the program's parent makes those calls for it, if the file is inside
 *
 * This is a guard against mistakes. A program can still ask a server to change a file.
 */
#ifndef PERDURE_CONFINE_H
#define PERDURE_CONFINE_H

#include <stdbool.h>
#include <stddef.h>

/* The versions of Landlock that began to allow moves between folders, and to cover truncation. */
enum { LANDLOCK_MOVES = 2, LANDLOCK_TRUNCATES = 3 };

/* Unless a call has succeeded, says why and exits with status 3. */
void require(bool succeeded, const char *attempt);

/* Below 1 if there is no Landlock. */
int landlock_version(void);

/* Confines this process to the folder, and to writing the files at or below the `others`. */
void landlock_confine(int version, const char *folder, const char *const *others);

/* Returns the supervisor's descriptor, or -1 if none can be had and its calls are all refused. */
int filter_install(int version);

/* Whether the supervisor has to make this system call, under that version of Landlock. */
bool supervisor_makes(unsigned number, int version);

/* Whether Landlock alone makes the call safe, so that the supervisor only helps it succeed. */
bool supervisor_only_helps(unsigned number);

/* Answers one call. `folder` is a real path. */
void supervisor_answer(int listener, const char *folder);

#endif
