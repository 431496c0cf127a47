// Runs the circuit and the original C on the inputs in the folder `inputs`, and compares every array.
//     check [STALLS_SEED [WAVES.vcd]]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "job.h"

extern "C" double loopmill_reference(void *const *scalars, void *const *arrays, const long long *lengths);

using Bytes = std::vector<unsigned char>;

struct Array {
    const char *name;
    size_t element_bytes;
    bool is_float;
};

// What lies in the board's memory: one of the arrays, or if that is -1 so many bytes of its own.
struct Region {
    int array;
    uint64_t bytes;
    uint32_t offset;
};

#include "case.h"

static Bytes read_file(const std::string &path)
{
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        std::fprintf(stderr, "cannot read %s\n", path.c_str());
        std::exit(1);
    }
    return Bytes(std::istreambuf_iterator<char>(file), {});
}

static double number(const Array &array, const unsigned char *at)
{
    float narrow;
    double wide;
    if (array.element_bytes == sizeof narrow)
        return std::memcpy(&narrow, at, sizeof narrow), narrow;
    return std::memcpy(&wide, at, sizeof wide), wide;
}

// The first element that differs, or -1. Any NaN stands for any other.
static long long first_difference(const Array &array, const Bytes &ours, const Bytes &expected)
{
    double largest = 0;
    for (size_t at = 0; array.is_float && at < ours.size(); at += array.element_bytes)
        if (std::isfinite(number(array, &expected[at])))
            largest = std::fmax(largest, std::fabs(number(array, &expected[at])));
    for (size_t at = 0; at < ours.size(); at += array.element_bytes) {
        if (std::memcmp(&ours[at], &expected[at], array.element_bytes) == 0)
            continue;
        double a = array.is_float ? number(array, &ours[at]) : 0, b = array.is_float ? number(array, &expected[at]) : 0;
        if (!(std::isnan(a) && std::isnan(b)) && !(array.is_float && std::fabs(a - b) < TOLERANCE * largest))
            return at / array.element_bytes;
    }
    return -1;
}

int main(int count, char **given)
{
    std::vector<Bytes> ours;
    for (const Array &array : ARRAYS)
        ours.push_back(read_file(std::string("inputs/") + array.name + ".bin"));
    std::vector<Bytes> expected = ours;

    std::vector<uint64_t> scalar_bits = SCALARS;
    std::vector<void *> scalars, arrays;
    std::vector<long long> lengths;
    for (uint64_t &bits : scalar_bits)
        scalars.push_back(&bits);
    for (size_t at = 0; at < ARRAYS.size(); at++)
        arrays.push_back(expected[at].data()), lengths.push_back(expected[at].size() / ARRAYS[at].element_bytes);
    loopmill_reference(scalars.data(), arrays.data(), lengths.data());

    std::deque<Bytes> workspaces;
    std::vector<lm_region> regions;
    for (const Region &region : REGIONS) {
        Bytes &bytes = region.array < 0 ? workspaces.emplace_back(region.bytes) : ours[region.array];
        regions.push_back({bytes.data(), bytes.size(), region.offset});
    }
    lm_job job{WORDS.data(), WORDS.size(), regions.data(), regions.size(), LM_MEMORY};
    job.stalls = count > 1 ? std::strtoull(given[1], nullptr, 10) : 0;
    job.waves = count > 2 ? given[2] : nullptr;
    loopmill_simulate(&job);
    if (job.complaint[0] || job.fault_site) {
        std::fprintf(stderr, "%s\n", job.complaint[0] ? job.complaint : "a run-time check failed");
        return 3;
    }
    for (size_t at = 0; at < ARRAYS.size(); at++)
        if (long long index = first_difference(ARRAYS[at], ours[at], expected[at]); index >= 0) {
            std::fprintf(stderr, "%s differs from the C's at element %lld\n", ARRAYS[at].name, index);
            return 3;
        }
    std::printf("%s the C, after %llu cycles\n", TOLERANCE > 0 ? "close to" : "identical to", (unsigned long long)job.cycles);
}
