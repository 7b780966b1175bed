/* The native client: it tells the resident process how it was started, and does what it is told. It decides nothing.
 * docs/architecture.md has the protocol. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

extern char **environ;

/* One start of an entrance. `words` is the command by which Python does the same work. */
struct call {
    const char *entrance;
    char **words;
};

/* streams.c */

/* Writes to a standard stream. A reader that has gone does not end this process. */
void write_bytes(int descriptor, const char *bytes, size_t length);
void write_text(int descriptor, const char *text);
/* Takes an unfinished line of progress off the terminal. Safe in a signal handler. */
void clear_progress(void);
/* Reads standard input to its end. NULL if there is too much for the resident process, or it cannot be read. */
const char *take_input(size_t *length);
/* Makes what was taken the start of standard input again. */
void return_input(void);
_Noreturn void fail(const char *what);

/* request.c */

/* Opens the way to the resident process of the caller's store. Negative if there is none, or Python must be used. */
int find_resident(void);
void remove_socket(void);
bool send_call(int connection, struct call call, const char *token, size_t *length);
bool send_input(int connection, const char *input, size_t length);

/* exchange.c */

/* The reply, or NULL if it is for Python to do the work. */
const char *exchange(struct call call);
bool is_command(struct call call, const char *name);
/* Tells Python how long has been spent, and under which token work may have begun. */
void note_handover(void);
/* The values of a key, ended by NULL. The caller may write to one place before them and one after. */
char **values_of(const char *message, const char *key);

/* command.c */

_Noreturn void become(const char *orders);
/* The command's exit code, negative for a signal. Signals stay blocked afterwards, so that it can be recorded. */
int run_and_wait(const char *orders);
_Noreturn void exit_like(int code);
