/* The front end knows memcpy, memmove and memset by name. */
#include <stddef.h>
