#include "confine.h"

#include "libc.h"
#include "support.h"

#if __has_include(<linux/landlock.h>)

#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Older headers lack the last two. */
enum {
    NEEDED_VERSION = 3,
    REFER = 1 << 13,
    TRUNCATE = 1 << 14,
    CHANGES = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
              LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
              LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SYM | REFER | TRUNCATE
};

static void allow(int rules, const char *path, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {rights, libc()->openat(AT_FDCWD, path, O_PATH)};
    require(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0,
            "confine the program");
    close(rule.parent_fd);
}

void confine_to(const char *folder)
{
    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) <
        NEEDED_VERSION)
        return;
    struct landlock_ruleset_attr handled = {.handled_access_fs = CHANGES};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    allow(rules, folder, CHANGES);
    allow(rules, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE | TRUNCATE);
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                syscall(SYS_landlock_restrict_self, rules, 0) == 0,
            "confine the program");
    close(rules);
}

#else

void confine_to(const char *folder)
{
    (void)folder;
}

#endif
