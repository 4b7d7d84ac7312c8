#include "confine.h"

#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

/* As in <linux/landlock.h>, which an older system lacks in part or whole. */
enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF, ASK_VERSION = 1, PATH_BENEATH = 1 };

enum right {
    WRITE_FILE = 1 << 1,
    REMOVE_FOLDER = 1 << 4,
    REMOVE_FILE = 1 << 5,
    MAKE_CHARACTER_DEVICE = 1 << 6,
    MAKE_FOLDER = 1 << 7,
    MAKE_FILE = 1 << 8,
    MAKE_SOCKET = 1 << 9,
    MAKE_FIFO = 1 << 10,
    MAKE_BLOCK_DEVICE = 1 << 11,
    MAKE_LINK = 1 << 12,
    MOVE = 1 << 13,
    TRUNCATE = 1 << 14
};

struct __attribute__((packed)) rule {
    uint64_t rights;
    int32_t place;
};

int landlock_version(void)
{
    return (int)syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
}

static void allow(int rules, const char *path, uint64_t rights)
{
    struct rule rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    if (rule.place < 0)
        return;
    require(syscall(ADD_RULE, rules, PATH_BENEATH, &rule, 0) == 0, "add a rule to Landlock");
    close(rule.place);
}

void landlock_confine(int version, const char *folder, const char *const *others)
{
    uint64_t writing = WRITE_FILE | (version >= LANDLOCK_TRUNCATES ? TRUNCATE : 0);
    uint64_t inside = writing | REMOVE_FOLDER | REMOVE_FILE | MAKE_FOLDER | MAKE_FILE |
                      MAKE_SOCKET | MAKE_FIFO | MAKE_LINK | (version >= LANDLOCK_MOVES ? MOVE : 0);
    uint64_t handled = inside | MAKE_CHARACTER_DEVICE | MAKE_BLOCK_DEVICE;
    int rules = (int)syscall(CREATE_RULESET, &handled, sizeof handled, 0);
    require(rules >= 0, "start Landlock");
    allow(rules, folder, inside);
    for (; *others; others++)
        allow(rules, *others, writing);
    require(syscall(RESTRICT_SELF, rules, 0) == 0, "start Landlock");
    close(rules);
}
