#include "tokenizer.h"

/* The kinds of names that each character ends. */
enum { OF_TAG = 1, OF_ATTRIBUTE = 2, OF_BOTH = 3 };
static const char ENDS_NAME[256] = {
    [' '] = OF_BOTH,  ['\n'] = OF_BOTH, ['\t'] = OF_BOTH, ['\r'] = OF_BOTH,
    ['\f'] = OF_BOTH, ['/'] = OF_BOTH,  ['>'] = OF_BOTH,  ['='] = OF_ATTRIBUTE,
};

static bool ends_name(char c, int kind) { return ENDS_NAME[(unsigned char)c] & kind; }

static void skip_spaces(Text *rest) {
    while (rest->start < rest->end && is_space(*rest->start))
        rest->start++;
}

static bool skip_past(Text *rest, char c) {
    rest->start = find(*rest, c);
    if (rest->start == rest->end)
        return false;
    rest->start++;
    return true;
}

static Text take_value(Text *rest) {
    const char *start = rest->start;
    if (take(rest, "\"") || take(rest, "'")) {
        bool is_closed = skip_past(rest, *start);
        return (Text){start + 1, rest->start - is_closed};
    }
    while (rest->start < rest->end && !is_space(*rest->start) && *rest->start != '>')
        rest->start++;
    return (Text){start, rest->start};
}

/* Returns false at the tag's ">", or at the page's end. */
static inline bool take_attribute(Text *rest, Text *name, Text *value) {
    while (rest->start < rest->end && (is_space(*rest->start) || *rest->start == '/'))
        rest->start++;
    if (rest->start == rest->end || *rest->start == '>')
        return false;
    const char *end = rest->start + 1; /* A name may begin with "=". */
    while (end < rest->end && !ends_name(*end, OF_ATTRIBUTE))
        end++;
    *name = (Text){rest->start, end};
    *value = (Text){end, end};
    rest->start = end;
    skip_spaces(rest);
    if (take(rest, "=")) {
        skip_spaces(rest);
        *value = take_value(rest);
    }
    return true;
}

/* Starts at the tag's name. Returns false if the page ends within the tag. */
static bool take_tag(Text *page, Tag *tag) {
    Text rest = *page, name, value;
    while (rest.start < rest.end && !ends_name(*rest.start, OF_TAG))
        rest.start++;
    tag->name = (Text){page->start, rest.start};
    const char *last = tag->others = rest.start;
    for (tag->noted_count = 0; take_attribute(&rest, &name, &value); last = rest.start) {
        if (tag->noted_count < MAX_NOTED) {
            tag->noted[tag->noted_count++] = (Attribute){name, value};
            tag->others = rest.start;
        }
    }
    /* In <a href=x/> the slash belongs to the value. */
    tag->is_self_closing = rest.start > last && rest.start[-1] == '/';
    bool is_closed = take(&rest, ">");
    page->start = tag->source.end = rest.start;
    return is_closed;
}

/* Starts after "<!--", whose dashes may also close it, as in "<!-->". */
static void skip_comment(Text *rest) {
    const char *start = rest->start;
    while (skip_past(rest, '>')) {
        const char *end = rest->start;
        if (memcmp(end - 3, "-->", 3) == 0 || (end - start >= 4 && memcmp(end - 4, "--!>", 4) == 0))
            return;
    }
}

Token next_token(Text *rest, Tag *tag) {
    while (skip_past(rest, '<')) {
        tag->source.start = rest->start - 1;
        bool is_end = take(rest, "/");
        if (rest->start < rest->end && is_letter(*rest->start))
            return !take_tag(rest, tag) ? END_OF_PAGE : is_end ? END_TAG : START_TAG;
        if (!is_end && take(rest, "!--")) {
            skip_comment(rest);
            return COMMENT;
        }
        if (is_end || starts_with(*rest, "!") || starts_with(*rest, "?")) {
            bool is_cdata = !is_end && starts_with(*rest, "![CDATA[");
            skip_past(rest, '>');
            return is_cdata ? CDATA : COMMENT;
        }
    }
    tag->source.start = rest->end;
    return END_OF_PAGE;
}

Text attribute(const Tag *tag, const char *wanted) {
    Text rest = {tag->others, tag->source.end}, word = literal(wanted), name, value;
    for (size_t i = 0; i < tag->noted_count; i++)
        if (is_same(tag->noted[i].name, word))
            return tag->noted[i].value;
    while (take_attribute(&rest, &name, &value))
        if (is_same(name, word))
            return value;
    return (Text){NULL, NULL};
}

/* Whether the text starts with `opening` and the whole name of a tag. */
static bool is_at_tag(Text rest, const char *opening, Text name) {
    if (!take(&rest, opening) || length(rest) <= length(name))
        return false;
    const char *end = rest.start + length(name);
    return is_same((Text){rest.start, end}, name) && ends_name(*end, OF_TAG);
}

void skip_raw_text(Text *rest, Text name) {
    while ((rest->start = find(*rest, '<')) < rest->end && !is_at_tag(*rest, "</", name))
        rest->start++;
}

/* After "<!--" and then "<script", the next "</script" does not end the script. */
void skip_script(Text *rest) {
    enum { PLAIN, ESCAPED, DOUBLY_ESCAPED } state = PLAIN;
    Text script = literal("script");
    for (; rest->start < rest->end; rest->start++) {
        if (state == PLAIN && (rest->start = find(*rest, '<')) == rest->end)
            return;
        if (is_at_tag(*rest, "</", script)) {
            if (state != DOUBLY_ESCAPED)
                return;
            state = ESCAPED;
        } else if (state == PLAIN) {
            state = starts_with(*rest, "<!--") ? ESCAPED : PLAIN;
        } else if (starts_with(*rest, "-->")) {
            state = PLAIN;
        } else if (is_at_tag(*rest, "<", script)) {
            state = DOUBLY_ESCAPED;
        }
    }
}
