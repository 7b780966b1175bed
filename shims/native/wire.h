/* The client's end of shellguard's wire format: `key=value` fields, each ended by a NUL, and then one more NUL.
 * Nothing here allocates, takes a lock or changes errno. A failure is the negated error number. */
#pragma once

#include <stddef.h>

struct field {
    const char *key;
    /* A field without a value is left out. */
    const char *value;
};

#define DESCRIPTOR_PATH_SIZE 48

/* Writes the name in /proc of one of this thread's descriptors. */
void descriptor_path(char path[DESCRIPTOR_PATH_SIZE], int descriptor);

/* A descriptor that never blocks and is closed on exec. The path may be of any length. */
int wire_connect(const char *path);

int wire_send(int connection, const struct field *fields, size_t count);

/* Reads one or more whole messages, and gives their length. -ETIMEDOUT if nothing came in time, so that the caller may
 * wait again. */
int wire_receive(int connection, char *message, size_t room, int seconds);

/* The first value of a key, or NULL. */
const char *wire_value(const char *message, const char *key);

/* The same as a number. Zero if the key is absent. */
unsigned long wire_number(const char *message, const char *key);
