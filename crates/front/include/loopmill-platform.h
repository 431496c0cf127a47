/* Read before every kernel. Each name tells the front end one fact about the C compiler. */
#ifdef __CHAR_UNSIGNED__
extern int __loopmill_unsigned_char;
#endif
#if defined __x86_64__ && !defined __clang__
extern int __loopmill_last_argument_first;
#endif
