/* A MinHash of a text by one permutation (Li, Owen and Zhang 2012), from which two texts' Jaccard
 * measure can be estimated. Sketches are stored, so none of this may change.
 *
 * A shingle is 16 bytes of UTF-8 without the spaces and the punctuation. That is three English
 * words or five Chinese characters, so no script needs a rule of its own. Each shingle's hash falls
 * into one of 112 bins. A bin keeps four bits of its least hash, or 0 if it is empty.
 */

#include "native.h"

enum { BINS = 112 };

/* What a byte adds to the rolling hash. It is 0 for ASCII other than letters and digits. */
static uint64_t gears[256];

void make_gears(void) {
    for (int c = 0; c < 256; c++) {
        uint64_t mixed = (unsigned char)lower(c) * 0x9E3779B97F4A7C15;
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
        gears[c] = c >= 128 || is_letter(c) || is_digit(c) ? mixed ^ mixed >> 27 : 0;
    }
}

/* The bytes of the mark at `c`, if it is from U+0080 to U+00BF or from U+2000 to U+303F. */
static int mark_size(const unsigned char *c, const unsigned char *end) {
    return *c == 0xC2 ? 2 : *c == 0xE2 || (*c == 0xE3 && c + 1 < end && c[1] == 0x80) ? 3 : 0;
}

PyObject *sketch(Text utf8) {
    uint64_t least[BINS], rolling = 0;
    memset(least, 0xFF, sizeof least);
    const unsigned char *c = (const unsigned char *)utf8.start, *end = c + length(utf8);
    while (c < end) {
        if (*c >= 0xC2 && mark_size(c, end)) {
            c += mark_size(c, end);
            continue;
        }
        uint64_t gear = gears[*c++];
        rolling = gear ? (rolling << 4) + gear : rolling;
        uint64_t hash = rolling * 0x9E3779B97F4A7C15, *bin = &least[(hash >> 32) * BINS >> 32];
        *bin = rolling && hash < *bin ? hash : *bin;
    }
    char bytes[BINS / 2] = {0};
    for (int bin = 0; bin < BINS; bin++)
        bytes[bin / 2] |= (least[bin] == UINT64_MAX ? 0 : least[bin] % 15 + 1) << bin % 2 * 4;
    return PyBytes_FromStringAndSize(bytes, sizeof bytes);
}
