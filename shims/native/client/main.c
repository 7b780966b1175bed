/* One program under three names. As `shellguard` and `shellguard-bash` it has `shellguard-python` beside it to fall
 * back on. Shims and shells start it as `shellguard-client ENTRANCE WORD...`, where the words are their way to Python. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../wire.h"
#include "client.h"

#define FALLBACK "shellguard-python"

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static struct call read_arguments(int count, char **arguments) {
    static char own[PATH_MAX + sizeof FALLBACK];
    char *started = (char *)getauxval(AT_EXECFN);
    if (readlink("/proc/self/exe", own, PATH_MAX - 1) <= 0 && !realpath(started, own)) fail(started);
    char *name = strrchr(own, '/') + 1;
    if (count < 1 || starts_with(name, "shellguard-client")) {
        if (count > 2) return (struct call){arguments[1], arguments + 2};
        write_text(STDERR_FILENO, "usage: shellguard-client ENTRANCE WORD...\n");
        exit(2);
    }
    char *entrance = starts_with(name, "shellguard-bash") ? "bash" : "program";
    char **words = calloc((size_t)count + 3, sizeof *words);
    if (!words) fail(started);
    strcpy(name, FALLBACK);
    words[0] = own, words[1] = entrance, words[2] = started;
    memcpy(words + 3, arguments + 1, (size_t)(count - 1) * sizeof *words);
    return (struct call){entrance, words};
}

/* The other commands would only be declined, and must not wait for a resident process that is wedged. */
static bool is_worth_asking(struct call call) {
    if (strcmp(call.entrance, "program")) return true;
    return is_command(call, "run") || is_command(call, "hook") || is_command(call, "log") || is_command(call, "undo");
}

/* It is meant for the command's Python, and would keep ours from starting. system/own_modules.py puts it back. */
static void hide_python_home(void) {
    const char *home = getenv("PYTHONHOME");
    if (home && !setenv("SHELLGUARD_PYTHONHOME", home, true)) unsetenv("PYTHONHOME");
}

static _Noreturn void hand_over(char **words) {
    clear_progress();
    return_input();
    note_handover();
    execv(words[0], words);
    fail(words[0]);
}

static void show(const char *orders) {
    write_text(STDERR_FILENO, wire_value(orders, "err"));
    write_text(STDOUT_FILENO, wire_value(orders, "out"));
}

/* Python is a child here, so that the command's status is the caller's even if Python has been removed meanwhile. */
static void report_end(char **words, int code) {
    char digits[12], **last = words;
    snprintf(digits, sizeof digits, "%d", code);
    while (*last) last++;
    *last = digits;
    const char *orders = exchange((struct call){"ended", words});
    pid_t python = orders ? -1 : fork();
    if (python == 0) hand_over(words);
    if (python > 0) waitpid(python, NULL, 0);
    if (orders) show(orders);
}

int main(int count, char **arguments) {
    struct call call = read_arguments(count, arguments);
    const char *orders = is_worth_asking(call) ? exchange(call) : NULL;
    /* The other entrances isolate Python themselves. */
    if (!orders && (!strcmp(call.entrance, "program") || !strcmp(call.entrance, "bash"))) hide_python_home();
    if (!orders) hand_over(call.words);
    show(orders);
    if (!wire_value(orders, "argv")) _exit((int)wire_number(orders, "status"));
    char **then = values_of(orders, "then");
    if (!*then) become(orders);
    int code = run_and_wait(orders);
    report_end(then, code);
    exit_like(code);
}
