/* The compiler spells these as casts of long doubles, which the IR does not fold. */
#include_next <float.h>
#undef DBL_MAX
#undef DBL_MIN
#undef DBL_EPSILON
#undef DBL_TRUE_MIN
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define DBL_TRUE_MIN 0x1p-1074
