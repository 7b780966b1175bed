/* Runs a command exactly as the caller would have. runner/process.py does the same, and the tests hold both to it. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../wire.h"
#include "client.h"

static bool is_file(const char *path) {
    struct stat info;
    return !stat(path, &info) && S_ISREG(info.st_mode);
}

void become(const char *orders) {
    char **argv = values_of(orders, "argv"), **env = values_of(orders, "env"), *name = argv[0];
    const char *reason = "command not found";
    bool is_path = strchr(name, '/');
    int status = 127;
    for (char **place = values_of(orders, "places"); *place; place++) {
        execve(*place, argv, env);
        int error = errno;
        if (error == ENOEXEC) {
            /* A script without a first line is for the shell. */
            argv[-1] = "sh", argv[0] = *place;
            execve("/bin/sh", argv - 1, env);
            argv[0] = name;
        }
        bool is_missing = error == ENOENT || error == ENOTDIR;
        if (is_path || (!is_missing && is_file(*place))) reason = strerror(error), status = is_missing ? 127 : 126;
    }
    const char *hint = status == 127 ? wire_value(orders, "if_missing") : NULL;
    dprintf(STDERR_FILENO, "shellguard: %s: %s\n%s", wire_value(orders, "shown") ?: "", reason, hint ?: "");
    _exit(status);
}

/* SIGKILL cannot be passed on. But when we die the kernel closes this pipe, which sends it to the command. */
static void tether(pid_t command, int ends[2]) {
    if (pipe2(ends, O_CLOEXEC)) return;
    for (int index = 0; index < 2; index++) {
        fcntl(ends[index], F_SETOWN, command);
        fcntl(ends[index], F_SETSIG, SIGKILL);
        fcntl(ends[index], F_SETFL, O_ASYNC);
    }
}

static bool is_for_us_alone(const siginfo_t *info, pid_t command) {
    if (info->si_code <= 0) return info->si_pid != command && info->si_pid != getpid();
    switch (info->si_signo) {
    /* The terminal sends these to the whole foreground group, so the command has them already. */
    case SIGINT: case SIGQUIT: case SIGTSTP: case SIGTTIN: case SIGTTOU: case SIGWINCH: return false;
    /* A hangup reaches the session's leader alone. */
    case SIGHUP: return getsid(0) == getpid();
    default: return true;
    }
}

static void suffer(int number) {
    struct sigaction given, plain = {.sa_handler = SIG_DFL};
    sigset_t only, mask;
    bool is_changed = !sigaction(number, &plain, &given);
    kill(getpid(), number);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, &mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (is_changed) sigaction(number, &given, NULL);
}

static int relay_until_exit(pid_t command, const sigset_t *signals) {
    for (bool was_asked_to_stop = false;;) {
        siginfo_t info;
        int status, number = sigwaitinfo(signals, &info);
        was_asked_to_stop |= number == SIGTSTP;
        if (number > 0 && number != SIGCHLD && is_for_us_alone(&info, command)) kill(command, number);
        if (number != SIGCHLD || waitpid(command, &status, WNOHANG | WUNTRACED) <= 0) continue;
        if (!WIFSTOPPED(status)) return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
        /* Whoever sends the command a bare SIGSTOP will wake the command only, so that one is not copied. */
        if (WSTOPSIG(status) != SIGSTOP || was_asked_to_stop || isatty(STDIN_FILENO)) {
            was_asked_to_stop = false;
            suffer(WSTOPSIG(status));
        }
    }
}

int run_and_wait(const char *orders) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSTOP};
    struct sigaction on_child, plain = {.sa_handler = SIG_DFL};
    sigset_t signals, mask;
    sigfillset(&signals);
    for (size_t index = 0; index < sizeof faults / sizeof *faults; index++) sigdelset(&signals, faults[index]);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    /* The status of a child is thrown away while this is ignored. */
    sigaction(SIGCHLD, &plain, &on_child);
    pid_t command = fork();
    if (command < 0) return dprintf(STDERR_FILENO, "shellguard: cannot start it: %s\n", strerror(errno)), 126;
    if (command == 0) {
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        become(orders);
    }
    int ends[2] = {-1, -1};
    tether(command, ends);
    int code = relay_until_exit(command, &signals);
    close(ends[0]);
    close(ends[1]);
    return code;
}

void exit_like(int code) {
    if (code < 0) {
        /* The command has dumped its own core if it was going to. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        suffer(-code);
    }
    _exit(code < 0 ? 128 - code : code);
}
