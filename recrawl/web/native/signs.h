/* What the names of tags, and the words in classes and texts, say of the parts of a page. */

#pragma once

#include <stdint.h>

#include "text.h"

/* The model sees all up to WIDGET. Those up to DIALOG are *boilerplate*. */
// clang-format off
enum {
    MENU = 1 << 0, FOOT = 1 << 1, SIDE = 1 << 2, RELATED = 1 << 3, SOCIAL = 1 << 4,
    COMMENTS = 1 << 5, OFFER = 1 << 6, DIALOG = 1 << 7, HEAD = 1 << 8, BYLINE = 1 << 9,
    TAGS = 1 << 10, BUTTON = 1 << 11, CAPTION = 1 << 12, SOURCE = 1 << 13, HIDDEN = 1 << 14,
    CARD = 1 << 15, CONTENTS = 1 << 16, STORY = 1 << 17, MAIN = 1 << 18, ARTICLE = 1 << 19,
    PARAGRAPH = 1 << 20, ITEM = 1 << 21, CELL = 1 << 22, HEADING = 1 << 23, STRESS = 1 << 24,
    WIDGET = 1 << 25, H1 = 1 << 26, BREAKS = 1 << 27, EMPTY = 1 << 28, ENDS_ITS_LIKE = 1 << 29,
    UNREAD = 1 << 30, BOILERPLATE = HEAD - 1,
};
// clang-format on

typedef uint32_t Signs;

/* The first six letters of a word, in lower case. */
typedef uint64_t Word;

static inline Word word_of(Text text) {
    Word word = 0;
    for (size_t i = 0; i < length(text) && i < 6; i++)
        word = word << 8 | (unsigned char)(text.start[i] | 32);
    return word;
}

void learn_signs(void);
Signs signs_of_tag(Word name);

/* It reads no more than the `most` first bytes. */
Signs signs_of_words(Text text, size_t most);
