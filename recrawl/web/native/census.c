/* The two numbers that census.py defines. */

#include "native.h"

enum { BLOCK = 240 }; /* One byte can count its spaces, so the compiler takes many at a time. */

PyObject *census(Text page) {
    const unsigned char *bytes = (const unsigned char *)page.start;
    size_t spaces = 0;
    unsigned char sum = 0;
    for (size_t first = 1; first < length(page); first += BLOCK) {
        size_t end = first + BLOCK < length(page) ? first + BLOCK : length(page);
        unsigned char spaces_here = 0;
        for (size_t i = first; i < end; i++) {
            unsigned char byte = bytes[i - 1], is_before_space = bytes[i] == ' ';
            spaces_here += is_before_space;
            sum += (byte >= 128) | (is_before_space & (byte >= 'a')) ? byte : 0;
        }
        spaces += spaces_here;
    }
    return Py_BuildValue("nB", (Py_ssize_t)spaces, sum);
}
