/* Finds a page's tags by the HTML Standard, 13.2.5 "Tokenization". It decodes and copies nothing.
 *
 * Each function takes the rest of the page, and moves its start forward. None looks back by more
 * than three bytes, so the time is linear.
 */

#pragma once

#include "text.h"

typedef enum { START_TAG, END_TAG, COMMENT, CDATA, END_OF_PAGE } Token;

enum { MAX_NOTED = 8 };

typedef struct {
    Text name, value;
} Attribute;

typedef struct {
    Text source; /* From "<" to ">" */
    Text name;
    bool is_self_closing;
    /* Its first attributes are noted in passing, and the others are read again if needed. */
    Attribute noted[MAX_NOTED];
    size_t noted_count;
    const char *others;
} Tag;

/* Skips the text up to `tag->source.start`. A doctype is a comment, and CDATA ends as in HTML. */
Token next_token(Text *rest, Tag *tag);

/* The value of the tag's first attribute of that name. Its start is NULL if there is none. */
Text attribute(const Tag *tag, const char *name);

/* Both stop before the element's end tag, or else at the page's end. */
void skip_raw_text(Text *rest, Text name);
void skip_script(Text *rest);
