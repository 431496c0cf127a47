#ifndef _TGMATH_H
#define _TGMATH_H 1
#include <math.h>
extern int __loopmill_generic_math;
#endif
