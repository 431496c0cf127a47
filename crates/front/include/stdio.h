/* Enough to parse code that does I/O, which is then skipped or refused. */
#ifndef _STDIO_H
#define _STDIO_H 1
#include <stddef.h>
typedef struct __loopmill_file FILE;
typedef __PTRDIFF_TYPE__ ssize_t;
#define EOF (-1)
#endif
