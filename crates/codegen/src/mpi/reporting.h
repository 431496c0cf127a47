#include <math.h>
#include <stdbool.h>
#include <stdint.h>

__attribute__((noreturn)) void lm_report(int site, long long detail);

__attribute__((cold, noinline, noreturn, unused)) static void lm_fault(int site, long long detail)
{
    lm_report(site < 0 ? site : LM_FIRST_SITE + site, detail);
}
