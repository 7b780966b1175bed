/* Keeps this library in a child's environment when a program clears it, and out of it when it would do harm. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"
#include "preload.h"

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define SEPARATORS ": "

static char *value_in(char *entry, const char *name) {
    size_t length = strlen(name);
    return !strncmp(entry, name, length) && entry[length] == '=' ? entry + length + 1 : NULL;
}

/* Of several, the last, as the loader has it. */
const char *value_of(char *const *environment, const char *name) {
    const char *value = NULL;
    for (; environment && *environment; environment++) value = value_in(*environment, name) ?: value;
    return value;
}

/* The last mention of this library in a value of LD_PRELOAD. */
static char *mention_in(const char *list) {
    const char *found = NULL;
    for (size_t length; list && *list; list += length + strspn(list + length, SEPARATORS)) {
        length = strcspn(list, SEPARATORS);
        if (length == strlen(self.library) && !memcmp(list, self.library, length)) found = list;
    }
    return (char *)found;
}

/* Cuts one mention and its separator out, in place. False if nothing else was there. */
static bool cut_mention(char *list) {
    char *start = mention_in(list);
    if (!start) return true;
    char *end = start + strlen(self.library);
    if (start > list) start--;
    else if (*end) end++;
    else return false;
    memmove(start, end, strlen(end) + 1);
    return true;
}

/* In place, because main's third argument is the same array, and a shell has a setenv of its own. */
static void leave_own_environment(void) {
    char **kept = environ, **entry = environ;
    for (; *entry; entry++) {
        char *list = value_in(*entry, PRELOAD_VARIABLE);
        if (!value_in(*entry, CARRIED_VARIABLE) && (!list || cut_mention(list))) *kept++ = *entry;
    }
    while (kept < entry) *kept++ = NULL;
}

void hide_carried(void) {
    if (value_of(environ, CARRIED_VARIABLE)) leave_own_environment();
}

/* After an uninstall, in a sandbox or as another user, the loader would complain on the child's stderr. */
static bool is_library_in_reach(void) {
    /* This judges by the real user, without the capabilities that exec is about to drop. */
    if (kernel(faccessat, AT_FDCWD, self.library, R_OK)) return false;
    int file = (int)kernel(openat, AT_FDCWD, self.library, O_RDONLY | O_CLOEXEC);
    if (file >= 0) kernel(close, file);
    return file >= 0 || file == -EMFILE;
}

enum adjustment adjustment_for(char *const *environment, enum welcome welcome) {
    attach();
    if (!self.library) return KEEP;
    bool is_named = mention_in(value_of(environment, PRELOAD_VARIABLE));
    bool is_following = board_is_open() && (is_named || self.pauses <= 0);
    if (!is_named && !is_following) return KEEP;
    if (welcome != REJECTS_IT && !is_library_in_reach()) welcome = REJECTS_IT;
    if (is_following && (welcome != LOADS_IT || !board_is_in_reach())) board_lose_sight();
    if (welcome == REJECTS_IT) return is_named ? WITHDRAW : KEEP;
    bool is_whole = is_named && value_of(environment, ADDRESS_VARIABLE);
    return is_following && welcome == LOADS_IT && !is_whole ? CARRY : KEEP;
}

static size_t count_of(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count]) count++;
    return count;
}

/* A guarded command inside this one has an address of its own. */
static const char *address_for(char *const *environment) {
    return value_of(environment, ADDRESS_VARIABLE) ?: self.address;
}

/* Two more entries and the final NULL, and then their text. */
size_t room_to_adjust(char *const *environment, enum adjustment adjustment) {
    if (adjustment == KEEP) return 1;
    size_t text = sizeof PRELOAD_VARIABLE "=:" + strlen(value_of(environment, PRELOAD_VARIABLE) ?: "") +
                  strlen(self.library) + sizeof CARRIED_VARIABLE "=" + strlen(address_for(environment));
    return count_of(environment) + 3 + text / sizeof(char *) + 1;
}

char *const *adjust(char *const *environment, enum adjustment adjustment, char **room) {
    if (adjustment == KEEP) return environment;
    size_t count = count_of(environment);
    char **next = room, *entry = (char *)(room + count + 3);
    for (size_t index = 0; index < count; index++)
        if (!value_in(environment[index], PRELOAD_VARIABLE)) *next++ = environment[index];
    const char *others = value_of(environment, PRELOAD_VARIABLE);
    char *list = stpcpy(entry, PRELOAD_VARIABLE "="), *end = stpcpy(list, others ?: "");
    bool is_wanted = true;
    if (adjustment == CARRY) {
        /* Last, so that a library that redirects paths has done so before we look. */
        *next++ = end = stpcpy(stpcpy(end, others ? ":" : ""), self.library) + 1;
        stpcpy(stpcpy(end, CARRIED_VARIABLE "="), address_for(environment));
    }
    while (adjustment == WITHDRAW && is_wanted && mention_in(list)) is_wanted = cut_mention(list);
    if (is_wanted) *next++ = entry;
    *next = NULL;
    return room;
}

static char *add_quoted(char *end, const char *text) {
    for (*end++ = '\''; *text; text++) {
        if (*text == '\'') end = stpcpy(end, "'\\'");
        *end++ = *text;
    }
    return stpcpy(end, "'");
}

char *adjust_shell_line(const char *line) {
    static const char start[] = "export " PRELOAD_VARIABLE "=\"${" PRELOAD_VARIABLE "+$" PRELOAD_VARIABLE ":}\"";
    static const char middle[] = " " CARRIED_VARIABLE "=", end[] = "; exec /bin/sh -c -- ", name[] = " sh";
    enum adjustment adjustment = adjustment_for(environ, welcome_of((struct operand){AT_FDCWD, "/bin/sh", true}));
    if (adjustment == WITHDRAW) leave_own_environment();
    if (adjustment != CARRY || !line) return NULL;
    const char *address = address_for(environ);
    size_t quoted = 4 * (strlen(self.library) + strlen(address) + strlen(line)) + 6;
    char *adjusted = malloc(sizeof start + sizeof middle + sizeof end + sizeof name + quoted);
    if (!adjusted) return board_lose_sight(), NULL;
    char *rest = add_quoted(stpcpy(adjusted, start), self.library);
    rest = add_quoted(stpcpy(rest, middle), address);
    stpcpy(add_quoted(stpcpy(rest, end), line), name);
    return adjusted;
}
