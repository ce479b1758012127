/* A run of bytes within a page. It owns nothing, and has no closing NUL. */

#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *start, *end;
} Text;

static inline size_t length(Text text) { return text.end - text.start; }

static inline bool is_space(char c) {
    return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f';
}

static inline char lower(char c) { return c >= 'A' && c <= 'Z' ? c + 32 : c; }

static inline bool is_small(char c) { return c >= 'a' && c <= 'z'; }

static inline bool is_letter(char c) { return is_small(c | 32); }

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

static inline Text literal(const char *word) { return (Text){word, word + strlen(word)}; }

/* Whether they are equal but for the case of ASCII letters. */
static inline bool is_same(Text one, Text other) {
    if (length(one) != length(other))
        return false;
    for (size_t i = 0; i < length(other); i++)
        if (lower(one.start[i]) != lower(other.start[i]))
            return false;
    return true;
}

static inline bool is(Text text, const char *word) { return is_same(text, literal(word)); }

static inline bool starts_with(Text text, const char *word) {
    return length(text) >= strlen(word) && memcmp(text.start, word, strlen(word)) == 0;
}

/* Moves past `word`, if the text starts with it. */
static inline bool take(Text *text, const char *word) {
    if (!starts_with(*text, word))
        return false;
    text->start += strlen(word);
    return true;
}

/* The first place of `c`, or else the text's end. */
static inline const char *find(Text text, char c) {
    const char *found = memchr(text.start, c, length(text));
    return found ? found : text.end;
}

/* Whether `word` is among the words that spaces divide `list` into. */
static inline bool has_word(Text list, Text word) {
    while (list.start < list.end) {
        const char *end = list.start;
        while (end < list.end && !is_space(*end))
            end++;
        if (is_same((Text){list.start, end}, word))
            return true;
        list.start = end + (end < list.end);
    }
    return false;
}
