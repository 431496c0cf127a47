/* For code in another program, whose function has no way to return an error. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* `site` is a check's number, or -1 when `detail` bytes could not be had. */
__attribute__((cold, noinline, noreturn, unused)) static void lm_fault(int site, long long detail)
{
    static const char *const checks[] = {LM_CHECKS};
    if (site < 0)
        fprintf(stderr, "%s: %lld bytes of working memory could not be had\n", LM_FUNCTION_NAME, detail);
    else
        fprintf(stderr, "%s: %s (%lld)\n", LM_FUNCTION_NAME, checks[site], detail);
    abort();
}
