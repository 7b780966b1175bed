/* System calls made directly. They leave errno alone, are no cancellation points, are safe in a signal handler and
 * after vfork, and pass by every other preloaded library. A failure is the negated error number. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
#if defined(THROUGH_LIBC)
    /* A program that holds the instruction itself is taken for one that the library cannot follow. */
    long result = syscall(number, a, b, c, d, e, f);
    return result < 0 ? -errno : result;
#elif defined(__x86_64__) && !defined(__ILP32__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#else
#error "only x86_64 and aarch64 are supported"
#endif
}

#define KERNEL_PADDED(number, a, b, c, d, e, f, ...) \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define kernel(name, ...) KERNEL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
