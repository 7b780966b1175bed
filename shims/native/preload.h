/* The preload library: tells shellguard of each path just before a program first changes it, and waits until it is
 * saved. It decides nothing. docs/architecture.md describes it.
 *
 * A hook may run in a signal handler, in the child of vfork, or inside malloc. So it allocates nothing, takes no
 * lock, keeps no descriptor, and leaves errno to the real call. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define EXPORTED __attribute__((visibility("default")))
#define ADDRESS_VARIABLE "SHELLGUARD_TOUCHES"
/* Holds the address when we had to put ourselves back into a child's environment. The child takes both out again. */
#define CARRIED_VARIABLE "SHELLGUARD_CARRIED"

/* preload.c: the state of this process, and the way to the functions that we stand in front of. */

extern struct process {
    /* The path of this library, as LD_PRELOAD spells it. */
    const char *library;
    /* A seccomp filter of the program's own may punish a call that the program would never have made. */
    bool is_confined;
    /* Above zero while shellguard itself is at work in this process. */
    int pauses;
    /* The socket of the command that this process belongs to. Empty if there is none. */
    char address[PATH_MAX];
} self;

/* Other libraries' constructors may call a hook before ours has run, so every hook starts here. */
void attach(void);
void notice_pause(const char *path);

struct next {
    const char *name;
    void *function;
};
void *find_next(struct next *next);

/* Calls the function that the program meant. Where the C library has none, the result is `failure`. */
#define REAL(failure, name, ...)                                                                  \
    __extension__({                                                                               \
        static struct next next __attribute__((section("next_functions"), used)) = {#name, NULL}; \
        __typeof__(&name) function = (__typeof__(&name))(next.function ?: find_next(&next));      \
        function ? function(__VA_ARGS__) : (errno = ENOSYS, failure);                             \
    })

/* board.c: memory that the command's processes share with shellguard. It works when the socket does not. */

enum settled { UNSETTLED, SETTLED_PATH, SETTLED_TREE };
struct place;

void board_map(void);
bool board_is_open(void);
/* Whether a new program that is started from here could write to the board. */
bool board_is_in_reach(void);
/* Something may change files unseen. */
void board_lose_sight(void);
void board_note(const char *key, const char *value);
enum settled board_look_up(const char *path);
void board_settle(const char *path, size_t length, enum settled how);
/* From now on, what is made beside this path may be told without waiting. */
void board_open_folder_of(char *path);
/* These two return true if the call needs no other report. */
bool board_tell_made(char *path);
bool board_take_offer(const struct place *place);
unsigned board_pulse(void);
void board_give_up(unsigned pulse);
bool board_is_stalled(void);

/* places.c: the absolute name of what a call is about to change. */

struct operand {
    int folder;
    /* NULL means the descriptor `folder` itself. */
    const char *name;
    bool follows;
};

/* With AT_EMPTY_PATH among the flags, an empty name means the descriptor. */
struct operand by_flags(int folder, const char *name, bool follows, int flags);

struct place {
    /* The S_IFMT bits. Zero for a path that does not exist. */
    mode_t type;
    bool has_other_names;
    /* Of a path that exists. The identity changes whenever the file does. */
    uint64_t inode, identity;
    char path[PATH_MAX];
};

/* False if the call is bound to fail, or is about something that has no name. */
bool look_at(struct operand operand, struct place *place);
/* Fills in the path. -ENOENT if the call is bound to fail, and another error if there is no telling. */
int locate(struct operand operand, struct place *place);

/* touches.c: each returns true if the call may go on, and otherwise sets errno. */

enum verb { CREATE, MADE, WRITE, PUT, APPEND, UNLINK, METADATA };

bool is_reporting(void);
bool may(enum verb verb, struct operand operand);
bool may_open(int folder, const char *name, int flags);
bool may_rename(struct operand old, struct operand new, unsigned flags);
bool may_link(struct operand old, struct operand new);
/* For sockets.c: a port, which is its `key` in hex, at an `ip`; or else a `path`. */
bool may_reach(const char *key, const char *ip, const char *path);

/* programs.c: what becomes of this library in a program that is about to start. */

enum welcome {
    LOADS_IT,
    /* It is static or setuid. Its children may still load the library. */
    IGNORES_IT,
    /* Its loader would complain, or it would not start. */
    REJECTS_IT,
};

enum welcome welcome_of(struct operand program);
enum welcome welcome_on_path(const char *name);

/* shortcut.c */

enum { REAL_PATH_SIZE = 512 };

/* The program to start: `path`, or `real` if that is a shim with nothing to do. */
const char *past_the_shim(const char *path, char *const *words, char *const *environment, char real[REAL_PATH_SIZE]);

/* environment.c */

/* Takes the variables of a carried child out of its environment. */
void hide_carried(void);
const char *value_of(char *const *environment, const char *name);

enum adjustment { KEEP, CARRY, WITHDRAW };

/* What a child's environment needs. A child that will go unseen is noted on the board. */
enum adjustment adjustment_for(char *const *environment, enum welcome welcome);
/* The room that `adjust` needs, in pointers. */
size_t room_to_adjust(char *const *environment, enum adjustment adjustment);
char *const *adjust(char *const *environment, enum adjustment adjustment, char **room);
/* For system and popen, which take no environment: NULL, or a line from malloc to run in place of this one. */
char *adjust_shell_line(const char *line);
