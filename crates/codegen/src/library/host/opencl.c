/* The driver for OpenCL: a device, its program from source or from a binary, and its buffers. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "card.h"
#include "opencl.h"

#define MOST_DEVICES 64

struct device {
    void *platform, *id;
    /* With its platform's. */
    char name[520];
    /* Of the devices that suit, those of the highest rank are tried first. */
    int rank;
};

struct lm_opencl lm_cl;
static struct device chosen;

int lm_checked(int error, const char *doing)
{
    return error ? lm_fail(LM_MISSING, "OpenCL gave the error %d while %s on %s", error, doing, chosen.name) : LM_DONE;
}

static int load_library(void)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    if (!library && !(library = dlopen("libOpenCL.so", RTLD_NOW)))
        return lm_fail(LM_MISSING, "an OpenCL platform is missing: %s", dlerror());
#define LM_FIND(result, name, ...) \
    if (!(*(void **)&lm_cl.name = dlsym(library, #name))) \
        return lm_fail(LM_MISSING, "the OpenCL library has no " #name);
    LM_OPENCL(LM_FIND)
    return LM_DONE;
}

/* PoCL's usual way with barriers miscompiles some kernels. Version 4 brought a better one than its plain loops. */
static void choose_pocls_method(void *platform)
{
    char version[256] = "";
    lm_cl.clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version - 1, version, NULL);
    const char *own = strstr(version, "PoCL ");
    if (own)
        setenv("POCL_WORK_GROUP_METHOD", atoi(own + 5) >= 4 ? "cbs" : "loops", 0);
}

/* Intel's emulator needs a thread for each autorun kernel, or it hangs. On a processor that it does not know, it builds
   for one without the instructions that its own library needs. */
static void prepare_emulator(const char *source, size_t bytes)
{
    const char mark[] = "__attribute__((autorun))", *end = source + bytes;
    char workers[16];
    int count = 2;
    while ((source = memmem(source, end - source, mark, sizeof mark - 1)))
        source++, count++;
    snprintf(workers, sizeof workers, "%d", count);
    if (count > 2)
        setenv("OCL_TBB_NUM_WORKERS", workers, 0);
#ifdef __x86_64__
    setenv("CL_CONFIG_CPU_TARGET_ARCH", __builtin_cpu_supports("avx2") ? "core-avx2" : "corei7", 0);
#endif
}

static int list_devices(struct device *devices)
{
    void *platforms[MOST_DEVICES], *ids[MOST_DEVICES];
    uint32_t platform_count = 0, own_count;
    int count = 0;
    if (lm_cl.clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count))
        return 0;
    for (uint32_t at = 0; at < platform_count && at < MOST_DEVICES; at++) {
        char platform[256] = "";
        lm_cl.clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, sizeof platform - 1, platform, NULL);
        choose_pocls_method(platforms[at]);
        if (lm_cl.clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &own_count))
            continue;
        for (uint32_t own = 0; own < own_count && count < MOST_DEVICES; own++) {
            char name[256] = "";
            lm_cl.clGetDeviceInfo(ids[own], CL_DEVICE_NAME, sizeof name - 1, name, NULL);
            devices[count] = (struct device){.platform = platforms[at], .id = ids[own]};
            snprintf(devices[count++].name, sizeof devices->name, "%s (%s)", name, platform);
        }
    }
    return count;
}

/* 0 if it does not suit. Of an FPGA's platforms, only the emulator builds from source. */
static int rank(const struct device *device, int number, const char *wanted, bool is_source)
{
    uint64_t type = 0;
    lm_cl.clGetDeviceInfo(device->id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    if (wanted && *wanted && !wanted[strspn(wanted, "0123456789")] && strlen(wanted) < 3)
        return atoi(wanted) == number;
    if (wanted && *wanted)
        return !!strcasestr(device->name, strcasecmp(wanted, "pocl") ? wanted : "Portable Computing Language");
    if (!*lm_design.platform)
        return 1 + !!(type & CL_DEVICE_TYPE_GPU);
    bool is_emulator = strstr(device->name, "Emulat");
    return !strstr(device->name, lm_design.platform) ? 0 : is_source ? is_emulator : 1 + !is_emulator;
}

static int build(const char *content, size_t bytes, const char *path, bool is_source)
{
    const uint64_t as_c = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    uint64_t floats = 0;
    lm_cl.clGetDeviceInfo(chosen.id, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
    if (lm_design.must_round_as_c && (floats & as_c) != as_c)
        return lm_fail(LM_MISSING, "%s does not round floats as C does, which an exact kernel needs", chosen.name);
    char options[256];
    snprintf(options, sizeof options, "%s%s", lm_design.options,
             floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");

    int error;
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)chosen.platform, 0};
    lm_cl.context = lm_cl.clCreateContext(properties, 1, &chosen.id, NULL, NULL, &error);
    if (!error)
        lm_cl.queue = lm_cl.clCreateCommandQueue(lm_cl.context, chosen.id, 0, &error);
    if (error)
        return lm_checked(error, "opening the device");
    lm_cl.program = is_source ? lm_cl.clCreateProgramWithSource(lm_cl.context, 1, &content, &bytes, &error)
                              : lm_cl.clCreateProgramWithBinary(lm_cl.context, 1, &chosen.id, &bytes, &content, NULL, &error);
    if (error)
        return lm_fail(LM_MISSING, "the driver of %s does not take %s (OpenCL's error %d)", chosen.name, path, error);
    if (!(error = lm_cl.clBuildProgram(lm_cl.program, 1, &chosen.id, is_source ? options : "", NULL, NULL)))
        return lm_open_kernels();
    size_t log_bytes = 0;
    lm_cl.clGetProgramBuildInfo(lm_cl.program, chosen.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &log_bytes);
    char *log = calloc(log_bytes + 1, 1);
    if (log)
        lm_cl.clGetProgramBuildInfo(lm_cl.program, chosen.id, CL_PROGRAM_BUILD_LOG, log_bytes, log, NULL);
    lm_fail(LM_MISSING, "the driver of %s could not build %s (OpenCL's error %d):\n%s", chosen.name, path, error, log ? log : "");
    free(log);
    return LM_MISSING;
}

static int none_suits(const struct device *devices, int count, const char *wanted, bool is_source)
{
    char names[2048] = "";
    for (int at = 0; at < count; at++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "\n  %d: %s", at, devices[at].name);
    const char *there = count ? "there are:" : "there is none at all";
    if (wanted && *wanted)
        return lm_fail(LM_MISSING, "no OpenCL device is called `%s`; %s%s", wanted, there, names);
    if (!*lm_design.platform)
        return lm_fail(LM_MISSING, "an OpenCL platform with a device is missing");
    return lm_fail(LM_MISSING, "an OpenCL platform with an %s %s is missing; %s%s", lm_design.platform,
                   is_source ? "emulator" : "device", there, names);
}

int lm_open(const char *path, const char *wanted)
{
    static struct device devices[MOST_DEVICES];
    char *content;
    size_t bytes;
    int status = load_library();
    if (status || (status = lm_read_file(&path, &content, &bytes)))
        return status;
    const char *suffix = strrchr(path, '.');
    bool is_source = suffix && !strcmp(suffix, ".cl");
    if (is_source && *lm_design.platform)
        prepare_emulator(content, bytes);
    int count = list_devices(devices);
    for (int at = 0; at < count; at++)
        devices[at].rank = rank(&devices[at], at, wanted, is_source);
    status = none_suits(devices, count, wanted, is_source);
    /* Only the driver knows which of several boards a binary is for. */
    for (int best = 2, tried = 0; best > 0 && !tried; best--)
        for (int at = 0; at < count && status && !(tried && is_source); at++)
            if (devices[at].rank == best) {
                chosen = devices[at], tried++;
                if ((status = build(content, bytes, path, is_source)))
                    lm_close();
            }
    free(content);
    return status;
}

void lm_close(void)
{
    lm_close_kernels();
    if (lm_cl.program)
        lm_cl.clReleaseProgram(lm_cl.program);
    if (lm_cl.queue)
        lm_cl.clReleaseCommandQueue(lm_cl.queue);
    if (lm_cl.context)
        lm_cl.clReleaseContext(lm_cl.context);
    lm_cl.program = lm_cl.queue = lm_cl.context = NULL;
}

const char *lm_device(void)
{
    return chosen.name;
}

int lm_allocate(void **buffer, size_t bytes, int argument)
{
    int error;
    *buffer = lm_cl.clCreateBuffer(lm_cl.context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    if (error)
        return lm_fail(LM_REFUSED, "%s has no room for %zu bytes (OpenCL's error %d)", chosen.name, bytes, error);
    int status = lm_place_buffer(*buffer, argument);
    if (status)
        lm_free(*buffer);
    return status;
}

void lm_free(void *buffer)
{
    lm_cl.clReleaseMemObject(buffer);
}

int lm_write(void *buffer, const void *from, size_t bytes)
{
    /* A blocking write may return before the card has the data. */
    int error = lm_cl.clEnqueueWriteBuffer(lm_cl.queue, buffer, true, 0, bytes, from, 0, NULL, NULL);
    return lm_checked(error ? error : lm_cl.clFinish(lm_cl.queue), "copying an array");
}

int lm_read(void *buffer, void *to, size_t bytes)
{
    return lm_checked(lm_cl.clEnqueueReadBuffer(lm_cl.queue, buffer, true, 0, bytes, to, 0, NULL, NULL), "fetching an array");
}
