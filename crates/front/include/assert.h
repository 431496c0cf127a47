/* An assertion is translated only for its side effects. The judge still makes it. */
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((void)__loopmill_asserted(condition))
#endif
#define static_assert _Static_assert
