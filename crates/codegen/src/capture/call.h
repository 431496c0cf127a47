/* The call that is being saved, and the way out when it cannot be. */
enum { MOST_AXES = 64 };

enum kind { BOOLEAN = 'b', SIGNED = 'i', UNSIGNED = 'u', FLOAT = 'f' };
/* An axis has the extent that the C declares, or is the first behind a bare pointer, or runs along a row of pointers. */
enum axis { DECLARED = 'd', OPEN = 'o', ROW = 'r' };

struct scalar {
    const char *name;
    enum kind kind;
    size_t bytes;
    int position;
};

struct array {
    const char *name, *file;
    enum kind kind;
    size_t bytes;
    /* An `enum axis` for each. */
    const char *axes;
    bool is_written;
    /* Its values decide which elements are touched, of this array or another. */
    bool steers;
    /* Rows count as very long here, so that an index tells its row. */
    long long extents[MOST_AXES];
    /* The kernel's own arrays have no levels. */
    struct loopmill_array place;
};

static jmp_buf way_out;
static char excuse[PATH_MAX + 512];

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...)
{
    static char words[sizeof excuse + 512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    fprintf(stderr, "loopmill capture of @NAME@: %s\n", words);
}

__attribute__((format(printf, 1, 2), noreturn)) static void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(excuse, sizeof excuse, format, arguments);
    va_end(arguments);
    longjmp(way_out, 1);
}

static bool is_measured(const struct array *array)
{
    return array->axes[strspn(array->axes, "d")];
}

/* A declared extent binds no caller, so the system is asked first: it refuses to write from memory that is not there. */
static int asking_pipe[2] = {-1, -1};
static uintptr_t readable_pages[1024];

static bool is_readable(const char *address)
{
    uintptr_t page = (uintptr_t)address / 4096, *known = &readable_pages[page % 1024];
    if (page == 0 || *known == page)
        return page;
    char byte;
    if (write(asking_pipe[1], address, 1) != 1 || read(asking_pipe[0], &byte, 1) != 1)
        return false;
    *known = page;
    return true;
}

static bool fetch(void *to, const char *from, size_t bytes)
{
    return is_readable(from) && is_readable(from + bytes - 1) && memcpy(to, from, bytes);
}

static const char *address_in(const struct loopmill_level *level, const char *start, long long at)
{
    uintptr_t address = (uintptr_t)start + level->offset;
    for (unsigned long axis = level->rank; axis-- > 1 && at > 0; at /= level->axes[axis].extent)
        address += at % level->axes[axis].extent * level->axes[axis].stride;
    return (const char *)(address + (level->rank ? at * level->axes[0].stride : 0));
}
