/* The calls of NVRTC that Loopmill makes, served by the C++ compiler. It works in the folder `LOOPMILL_EMULATOR`. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, COMPILATION = 6, LOG_BYTES = 4096 };

struct program { char *source, *image, log[LOG_BYTES]; int64_t image_bytes; };

int nvrtcVersion(int *major, int *minor) { *major = 12; *minor = 0; return SUCCESS; }

int nvrtcCreateProgram(struct program **program, const char *source)
{
    *program = calloc(1, sizeof **program);
    (*program)->source = strdup(source);
    return SUCCESS;
}

static void write_source(const char *source, FILE *file)
{
    fputs(source, file);
    for (const char *at = source; (at = strstr(at, " lm_kernel_")); at++) {
        int number = atoi(at + strlen(" lm_kernel_"));
        fprintf(file, "extern \"C\" void enter_lm_kernel_%d(void **a) { emulator_enter(lm_kernel_%d, a); }\n", number, number);
    }
    fclose(file);
}

/* A misaligned access traps, as on a card. */
int nvrtcCompileProgram(struct program *program)
{
    char source[32], library[32], command[512];
    snprintf(source, sizeof source, "%d.cpp", getpid());
    snprintf(library, sizeof library, "%d.so", getpid());
    snprintf(command, sizeof command,
             "c++ -std=c++17 -w -shared -fPIC -fwrapv -ffp-contract=off -fno-strict-aliasing -fsanitize=alignment "
             "-fsanitize-undefined-trap-on-error -include device.h %s -L. -lcuda -o %s 2>&1", source, library);
    if (chdir(getenv("LOOPMILL_EMULATOR")))
        return COMPILATION;
    write_source(program->source, fopen(source, "w"));
    FILE *compiler = popen(command, "r");
    program->log[fread(program->log, 1, LOG_BYTES - 1, compiler)] = 0;
    FILE *file = pclose(compiler) == 0 ? fopen(library, "r") : 0;
    unlink(source);
    unlink(library);
    if (!file)
        return COMPILATION;
    fseek(file, 0, SEEK_END);
    program->image = malloc(program->image_bytes = ftell(file));
    rewind(file);
    return fread(program->image, program->image_bytes, 1, file) == 1 ? SUCCESS : COMPILATION;
}

int nvrtcGetProgramLogSize(struct program *program, size_t *bytes) { *bytes = strlen(program->log) + 1; return SUCCESS; }
int nvrtcGetProgramLog(struct program *program, char *log) { strcpy(log, program->log); return SUCCESS; }
int nvrtcGetCUBINSize(struct program *program, size_t *bytes) { *bytes = sizeof(int64_t) + program->image_bytes; return SUCCESS; }

int nvrtcGetCUBIN(struct program *program, char *image)
{
    memcpy(mempcpy(image, &program->image_bytes, sizeof(int64_t)), program->image, program->image_bytes);
    return SUCCESS;
}
