/* Changes the file or folder N, in the current folder, in the Nth way that the C library offers. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char name[16], other[32];
static int count;

/* Each takes the next file. A call that succeeds must leave errno as the C library does. */
#define STEP(works)                                                   \
    do {                                                              \
        sprintf(name, "%d", count);                                   \
        sprintf(other, "new-%d", count++);                            \
        if (!(works)) return perror(#works), 1;                       \
    } while (0)

static int waited(pid_t child) {
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) return 0;
    return status == 0;
}

#define IN_CHILD(start, work)          \
    ({                                 \
        pid_t child = start();         \
        if (!child) _exit((work) < 0); \
        waited(child);                 \
    })

static void remove_it(int signal) { (void)signal, unlink(name); }
static void ignore(int signal) { (void)signal; }
static void *in_thread(void *path) { return (void *)(long)unlink(path); }

static int from_threads(void) {
    pthread_t threads[8];
    char names[8][16];
    void *failed = NULL, *result;
    for (int n = 0; n < 8; n++) sprintf(names[n], "%d", count++), pthread_create(&threads[n], NULL, in_thread, names[n]);
    for (int n = 0; n < 8; n++) pthread_join(threads[n], &result), failed = failed ? failed : result;
    return !failed;
}

static int under_signals(void) {
    struct itimerval often = {{0, 300}, {0, 300}}, never = {0};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    int file = open(name, O_WRONLY | O_TRUNC);
    setitimer(ITIMER_REAL, &never, NULL);
    return !close(file);
}

static int spawned(const char *program, int searches, int redirects) {
    char *words[] = {"rm", redirects ? "--version" : name, NULL}, *nothing[] = {NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (redirects) posix_spawn_file_actions_addopen(&actions, 1, name, O_WRONLY | O_TRUNC, 0);
    pid_t child;
    return !(searches ? posix_spawnp : posix_spawn)(&child, program, &actions, NULL, words, nothing) && waited(child);
}

static int through_a_shell(int pipes) {
    char line[64];
    sprintf(line, "/bin/rm '%s'", name);
    return pipes ? !pclose(popen(line, "r")) : !system(line);
}

int main(int words, char **unused) {
    int here = open(".", O_RDONLY), writing = words ? O_WRONLY | O_TRUNC : 0;
    char *nothing[] = {NULL}, *rm[] = {"rm", name, NULL};
    (void)unused;
    STEP((errno = EDOM, !unlink(name) && errno == EDOM));
    STEP(open(name, writing) == here + 1);
    STEP(openat(here, name, writing) > 0);
    STEP(creat(name, 0600) > 0);
    STEP(fopen(name, "w"));
    STEP(fputs("more", fopen(name, "a")) >= 0);
    STEP(fputs("X", fopen(name, "r+")) >= 0);
    STEP(freopen(name, "w", fopen(name, "r")));
    STEP(!truncate(name, 1));
    STEP(!unlinkat(here, name, 0));
    STEP(!remove(name));
    STEP(!rename(name, other));
    STEP(!renameat(here, name, here, other));
    STEP(!syscall(SYS_renameat2, here, name, here, other, 1));
    STEP(!syscall(SYS_unlinkat, here, name, 0));
    STEP(!link(name, other) && !truncate(other, 0));
    STEP(!chmod(name, 0700));
    STEP(!fchmod(open(name, O_RDONLY), 0700));
    STEP(!fchmodat(here, name, 0700, 0));
    STEP(!symlink(name, other) && fopen(other, "w"));
    STEP(!mkdir(other, 0700) && !mkfifo(strcat(other, "/pipe"), 0600));
    STEP(mkstemp(strcat(other, "XXXXXX")) > 0 && !rename(other, name));
    STEP(mkdtemp(strcat(other, "XXXXXX")));
    STEP(signal(SIGUSR1, remove_it) != SIG_ERR && !raise(SIGUSR1));
    STEP(under_signals());
    STEP(from_threads());
    STEP(IN_CHILD(fork, unlink(name)));
    STEP(IN_CHILD(vfork, execve("/bin/rm", rm, nothing)));
    STEP(IN_CHILD(fork, execle("/bin/rm", "rm", name, (char *)NULL, nothing)));
    STEP(IN_CHILD(fork, fexecve(open("/bin/rm", O_RDONLY), rm, nothing)));
    STEP(spawned("/bin/rm", 0, 0));
    STEP(spawned("/bin/rm", 0, 1));
    fflush(NULL);
    for (int file = 3; file < 64; file++) close(file);
    clearenv();
    STEP(spawned("rm", 1, 0));
    STEP(IN_CHILD(fork, execlp("rm", "rm", name, (char *)NULL)));
    STEP(IN_CHILD(fork, execv("/bin/rm", rm)));
    STEP(through_a_shell(0));
    STEP(through_a_shell(1));
    STEP(!close(0) && !unlink(name) && open(".", O_RDONLY) == 0);
    _exit(0);
}
