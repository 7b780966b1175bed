/* Programs reach newer calls through syscall(2), and confine themselves through it or prctl(2). */
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "kernel.h"
#include "preload.h"

/* These have one number on every machine, and older headers lack them. */
enum { IO_URING_SETUP = 425, OPENAT2 = 437, FCHMODAT2 = 452 };
enum { SECCOMP_SETS_FILTER = 1, RESOLVES_IN_ROOT = 0x10, RING_POLLS_BY_ITSELF = 2 };

extern int uv_loop_init(void *) __attribute__((weak));

#define TEXT(argument) ((const char *)(argument))
#define NAME_AT(folder, name) ((struct operand){(int)(folder), TEXT(name), false})

static bool may_open_how(int folder, const char *name, const uint64_t *how) {
    if (how && how[2] & RESOLVES_IN_ROOT && how[0] & (O_ACCMODE | O_CREAT | O_TRUNC)) board_lose_sight();
    return !how || may_open(folder, name, (int)how[0]);
}

static bool may_call(long number, const long *a) {
    switch (number) {
    case SYS_openat: return may_open((int)a[0], TEXT(a[1]), (int)a[2]);
    case OPENAT2: return may_open_how((int)a[0], TEXT(a[1]), (const uint64_t *)a[2]);
    case SYS_unlinkat: return may(UNLINK, NAME_AT(a[0], a[1]));
    case SYS_mkdirat: return may(CREATE, NAME_AT(a[0], a[1]));
    case SYS_renameat: return may_rename(NAME_AT(a[0], a[1]), NAME_AT(a[2], a[3]), 0);
    case SYS_renameat2: return may_rename(NAME_AT(a[0], a[1]), NAME_AT(a[2], a[3]), (unsigned)a[4]);
    case SYS_truncate: return may(WRITE, (struct operand){AT_FDCWD, TEXT(a[0]), true});
    case SYS_ftruncate: return may(WRITE, NAME_AT(a[0], NULL));
#ifdef SYS_open
    case SYS_open: return may_open(AT_FDCWD, TEXT(a[0]), (int)a[1]);
    case SYS_creat: return may_open(AT_FDCWD, TEXT(a[0]), O_WRONLY | O_CREAT);
    case SYS_rmdir:
    case SYS_unlink: return may(UNLINK, NAME_AT(AT_FDCWD, a[0]));
    case SYS_rename: return may_rename(NAME_AT(AT_FDCWD, a[0]), NAME_AT(AT_FDCWD, a[1]), 0);
    case SYS_mkdir:
    case SYS_link:
    case SYS_symlink:
    case SYS_chmod:
    case SYS_chown:
#endif
    case SYS_linkat:
    case SYS_symlinkat:
    case SYS_mknodat:
    case SYS_fchmod:
    case SYS_fchmodat:
    case FCHMODAT2:
    case SYS_fchownat:
    case SYS_execve:
    case SYS_execveat:
    case SYS_open_by_handle_at: board_lose_sight(); return true;
    default: return true;
    }
}

static void notice_success(long number, const long *a) {
    if ((number == SYS_seccomp && a[0] <= SECCOMP_SETS_FILTER) || (number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP))
        self.is_confined = true;
    /* libuv always keeps a ring for watching sockets. Only the one that polls by itself works on files. */
    if (number == IO_URING_SETUP && (!uv_loop_init || ((const uint32_t *)a[1])[2] & RING_POLLS_BY_ITSELF))
        board_lose_sight();
}

/* As in the C library, arguments that the caller never passed are read too, and ignored by the kernel. */
#define READ_ARGUMENTS(a, count, last)                                             \
    va_list rest;                                                                  \
    va_start(rest, last);                                                          \
    for (int index = 0; index < (count); index++) (a)[index] = va_arg(rest, long); \
    va_end(rest)

/* Allocators call this while they start up, when dlsym would call them back. So it goes straight to the kernel. */
EXPORTED __attribute__((no_sanitize("address"))) long syscall(long number, ...) {
    long a[6];
    READ_ARGUMENTS(a, 6, number);
    if (!may_call(number, a)) return -1;
    long result = kernel_call(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (result < 0 && result > -4096) return errno = (int)-result, -1;
    notice_success(number, a);
    return result;
}

EXPORTED int prctl(int option, ...) {
    long a[5] = {option};
    READ_ARGUMENTS(a + 1, 4, option);
    int result = REAL(-1, prctl, option, a[1], a[2], a[3], a[4]);
    if (result >= 0) notice_success(SYS_prctl, a);
    return result;
}
