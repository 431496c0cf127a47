/* The capture's files. They are written to a folder beside the one named, which takes that name once they are whole. */
enum { FORMAT = 1, MOST_NAMES = 100000 };

/* In nanoseconds, without the time that saving took. `call` is the one that was saved. */
struct times {
    long long calls, call, summed, kernel, program;
};

static char folder[PATH_MAX], draft[PATH_MAX + 32];

static struct {
    FILE *file;
    char path[2 * PATH_MAX];
    uint32_t crc, crc_table[256];
    /* To pass the limit on a file's size would end the program. */
    rlim_t bytes_left;
    size_t used;
    unsigned char buffer[1 << 16];
} output;

static const char *path_of(const char *within, const char *name)
{
    snprintf(output.path, sizeof output.path, "%s/%s", within, name);
    return output.path;
}

static void open_output(const char *within, const char *name)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
        output.crc_table[byte] = crc;
    }
    struct rlimit limit;
    output.bytes_left = getrlimit(RLIMIT_FSIZE, &limit) ? RLIM_INFINITY : limit.rlim_cur;
    output.crc = ~0u, output.used = 0;
    if (!(output.file = fopen(path_of(within, name), "wbx")))
        give_up("cannot write %s: %s", output.path, strerror(errno));
}

static void flush_output(void)
{
    for (size_t at = 0; at < output.used; at++)
        output.crc = output.crc >> 8 ^ output.crc_table[(output.crc ^ output.buffer[at]) & 255];
    errno = EFBIG;
    if (output.used > output.bytes_left || fwrite(output.buffer, 1, output.used, output.file) != output.used)
        give_up("cannot write %s: %s", output.path, strerror(errno));
    output.bytes_left -= output.used, output.used = 0;
}

/* Gives the file's CRC-32. */
static uint32_t close_output(void)
{
    flush_output();
    FILE *file = output.file;
    output.file = NULL;
    if (fclose(file))
        give_up("cannot write %s: %s", output.path, strerror(errno));
    return ~output.crc;
}

static void drop_output(void)
{
    if (output.file)
        fclose(output.file);
    output.file = NULL;
}

static void *next_bytes(size_t bytes)
{
    if (output.used + bytes > sizeof output.buffer)
        flush_output();
    output.used += bytes;
    return output.buffer + output.used - bytes;
}

__attribute__((format(printf, 1, 2))) static void print(const char *format, ...)
{
    static char text[sizeof output.buffer];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(next_bytes(strlen(text)), text, strlen(text));
}

/* The declared extents, and along the other axes as far as the call touches. */
static void measure(const struct array *array, long long *shape)
{
    for (int axis = 0; array->axes[axis]; axis++)
        shape[axis] = array->axes[axis] == DECLARED && array->extents[axis] > 0 ? array->extents[axis] : 0;
    for (int bucket = 0; is_measured(array) && bucket < BUCKETS; bucket++)
        for (const struct row *row = buckets[bucket]; row; row = row->next) {
            long long last[MOST_AXES];
            if (row->array != array)
                continue;
            subscripts_of(array, row->end - 1, last);
            for (int axis = 0; array->axes[axis]; axis++)
                if (array->axes[axis] != DECLARED && last[axis] >= shape[axis])
                    shape[axis] = last[axis] + 1;
        }
}

static long long product(const struct array *array, const long long *extents, int from, int to)
{
    long long product = 1;
    for (int axis = from; axis < to; axis++)
        if (__builtin_mul_overflow(product, extents[axis], &product) || product > 1LL << 46)
            give_up("`%s` is too large", array->name);
    return product;
}

static void print_header(const struct array *array, const long long *shape)
{
    static char dictionary[64 + 22 * MOST_AXES];
    char order = array->bytes == 1 ? '|' : __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
    int length = sprintf(dictionary, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", order, array->kind, array->bytes);
    for (int axis = 0; array->axes[axis]; axis++)
        length += sprintf(dictionary + length, "%lld, ", shape[axis]);
    length += sprintf(dictionary + length, ")}");
    int padded = (10 + length + 1 + 63) / 64 * 64 - 10;
    memcpy(next_bytes(10), (unsigned char[]){0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, padded & 255, padded >> 8}, 10);
    print("%-*s\n", padded - 1, dictionary);
}

/* Only the elements from `begin` to `end` are read. Gives whether they all could be. */
static bool print_row(const struct array *array, const char *start, long long begin, long long end, long long length)
{
    bool is_whole = true;
    for (long long at = 0; at < length; at++) {
        void *to = next_bytes(array->bytes);
        if (!(begin <= at && at < end && is_whole && (is_whole = fetch(to, element_of(array, start, at), array->bytes))))
            memset(to, 0, array->bytes);
        else if (array->kind == BOOLEAN)
            *(unsigned char *)to = *(unsigned char *)to != 0;
    }
    return is_whole;
}

/* Rows may differ in length, and some may not exist, so only what is touched of each is read. */
static void print_rows(const struct array *array, const long long *shape)
{
    int rank = strlen(array->axes), inner = strrchr(array->axes, ROW) - array->axes;
    long long rows = product(array, shape, 0, inner), length = product(array, shape, inner, rank);
    for (long long number = 0; number < rows; number++) {
        long long origin = 0, stride = span_of(array, array->place.level_count - 1), rest = number;
        for (int axis = inner - 1; axis >= 0; stride *= axis ? array->extents[axis] : 1, rest /= shape[axis--])
            origin += rest % shape[axis] * stride;
        const struct row *row = *find_row(array, origin);
        print_row(array, row ? row->start : NULL, row ? row->begin - origin : 0, row ? row->end - origin : 0, length);
    }
}

/* Gives the file's CRC-32, and the elements read if they lie in one row. */
static uint32_t save_array(const struct array *array, long long *count)
{
    long long shape[MOST_AXES];
    measure(array, shape);
    long long length = product(array, shape, 0, strlen(array->axes));
    open_output(draft, array->file);
    print_header(array, shape);
    *count = 0;
    if (array->place.level_count > 1) {
        print_rows(array, shape);
    } else {
        const struct row *row = *find_row(array, 0);
        *count = !array->place.level_count ? 0 : !is_measured(array) ? length : row ? row->end : 0;
        if (!print_row(array, array->place.start, 0, *count, length))
            say("`%s` is null or shorter than declared; zeros stand for the rest", array->name), *count = 0;
    }
    return close_output();
}

static uintptr_t byte_of(const struct array *array, long long at)
{
    return (uintptr_t)element_of(array, array->place.start, at);
}

static void warn_of_overlaps(const long long *counts)
{
    for (const struct array *a = arrays; a < arrays + ARRAY_COUNT; a++)
        for (const struct array *b = arrays; b < a; b++) {
            long long of_a = counts[a - arrays], of_b = counts[b - arrays];
            if (of_a && of_b && a->place.owner != b->place.owner && (a->is_written || b->is_written) &&
                byte_of(a, 0) <= byte_of(b, of_b - 1) && byte_of(b, 0) <= byte_of(a, of_a - 1))
                say("`%s` and `%s` overlap, but a replay gives each its own memory", b->name, a->name);
        }
}

static void print_scalar(const struct scalar *scalar, const void *address)
{
    union {
        int8_t i8; int16_t i16; int32_t i32; int64_t i64; float f32; double f64; long double wide;
    } value;
    memcpy(&value, address, scalar->bytes);
    size_t bytes = scalar->bytes;
    char text[64];
    if (scalar->kind == FLOAT) {
        sprintf(text, "%.*g", bytes == 4 ? 9 : 17, bytes == 4 ? value.f32 : bytes == 8 ? value.f64 : (double)value.wide);
        if (bytes > 8 && value.wide == value.wide && (double)value.wide != value.wide)
            say("`%s` is a long double, but a replay gets it rounded to a double", scalar->name);
        /* The program's locale may have another sign for the point. */
        size_t point = strspn(text, "0123456789+-einfa"), width = strcspn(text + point, "0123456789");
        if (width)
            text[point] = '.', memmove(text + point + 1, text + point + width, strlen(text + point + width) + 1);
    } else {
        long long number = bytes == 1 ? value.i8 : bytes == 2 ? value.i16 : bytes == 4 ? value.i32 : value.i64;
        if (scalar->kind == SIGNED)
            sprintf(text, "%lld", number);
        else
            sprintf(text, "%llu", (unsigned long long)number & ~0ULL >> (64 - 8 * bytes));
    }
    print("\"%s\" = \"%s\"\n", scalar->name, text);
}

/* As a whole path, since the program may change its folder before it ends. Those above it are made. */
static void name_folder(void)
{
    static char path[PATH_MAX], here[PATH_MAX];
    const char *named = getenv("LOOPMILL_CAPTURE");
    named = named && *named ? named : "@NAME@.capture";
    const char *above = *named == '/' ? "" : getcwd(here, sizeof here);
    if (!above || snprintf(path, sizeof path, "%s/%s", above, named + (*named == '/')) >= PATH_MAX - 64)
        give_up("the path of the folder is too long, or the working folder is gone");
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/')
        *slash = 0, mkdir(path, 0777);
    if (!realpath(path, folder))
        strcpy(folder, path);
}

static void make_draft(void)
{
    static char name[sizeof draft];
    for (int number = 1; number < MOST_NAMES; number++) {
        snprintf(name, sizeof name, "%s.unfinished%d", folder, number);
        if (!mkdir(name, 0777)) {
            strcpy(draft, name);
            return;
        }
        if (errno != EEXIST)
            break;
    }
    give_up("cannot make a folder beside %s: %s", folder, strerror(errno));
}

/* Renaming replaces only an empty folder, so an earlier capture stays, and so does that of another process. */
static void keep_draft(void)
{
    size_t length = strlen(folder);
    for (int number = 2; rename(draft, folder); number++) {
        if ((errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) || number == MOST_NAMES)
            give_up("cannot make %s: %s", folder, strerror(errno));
        snprintf(folder + length, sizeof folder - length, ".%d", number);
    }
    *draft = 0;
}

static void remove_draft(void)
{
    for (int at = 0; at < ARRAY_COUNT; at++)
        unlink(path_of(draft, arrays[at].file));
    unlink(path_of(draft, "capture.toml"));
    rmdir(draft);
}

static void write_call(long long call, const void *const *scalars, const struct loopmill_array *places)
{
    static uint32_t sums[ARRAY_COUNT + 1];
    static long long counts[ARRAY_COUNT + 1];
    if (pipe(asking_pipe) || !(buckets = calloc(BUCKETS, sizeof *buckets)))
        give_up("%s", strerror(errno));
    name_folder();
    for (int at = 0; at < ARRAY_COUNT; at++)
        arrays[at].place = places[at];
    trace(scalars);
    make_draft();
    for (int at = 0; at < ARRAY_COUNT; at++)
        sums[at] = save_array(&arrays[at], &counts[at]);
    warn_of_overlaps(counts);
    open_output(draft, "capture.toml");
    print("# One call's arguments, for Loopmill's --args.\nformat = %d\n", FORMAT);
    print("kernel = \"%s\"\nfingerprint = \"%s\"\ncall = %lld\n\n[scalars]\n", KERNEL, FINGERPRINT, call);
    for (const struct scalar *scalar = SCALARS; scalar->name; scalar++)
        print_scalar(scalar, scalars[scalar->position]);
    print("\n[arrays]\n");
    for (int at = 0; at < ARRAY_COUNT; at++)
        print("\"%s\" = { file = \"%s\", crc32 = %lu }\n", arrays[at].name, arrays[at].file, (unsigned long)sums[at]);
    close_output();
    keep_draft();
}

static bool save_call(long long call, const void *const *scalars, const struct loopmill_array *places)
{
    if (!setjmp(way_out)) {
        write_call(call, scalars, places);
        say("saved call %lld in %s", call, folder);
    } else {
        drop_output();
        if (*draft)
            remove_draft();
        say("call %lld was not saved: %s", call, excuse);
    }
    forget_rows();
    if (asking_pipe[0] >= 0)
        close(asking_pipe[0]), close(asking_pipe[1]);
    return !*excuse;
}

static void save_times(const struct times *times)
{
    static char path[sizeof output.path];
    strcpy(path, path_of(folder, "times.toml"));
    if (setjmp(way_out)) {
        drop_output();
        unlink(output.path);
        say("the times were not saved: %s", excuse);
        return;
    }
    open_output(folder, "times.unfinished");
    print("# Without the time that saving took.\ncalls = %lld\ncall_nanoseconds = %lld\n", times->calls, times->call);
    print("summed_nanoseconds = %lld\nkernel_nanoseconds = %lld\n", times->summed, times->kernel);
    print("program_nanoseconds = %lld\n", times->program);
    close_output();
    if (rename(output.path, path))
        give_up("cannot write %s: %s", path, strerror(errno));
}
