/* One pass over a page's bytes that takes its links, without building a tree.
 *
 * It reads a link itself only if the attributes are simple ASCII. Every other tag that may matter
 * goes unread into the *outline*, a page of a few tags that html.py has the real parser read. So
 * this file knows nothing of encodings, and of only one character reference.
 *
 * Of the tree it follows just what changes the tokens or hides an element: raw text, <template>,
 * and SVG and MathML, which are called foreign. Wherever the tree could give another answer, it
 * *declines* the page. The rules are those of the HTML Standard, 13.2.6 "Tree construction".
 *
 * The same pass fills the page's layout, in which positions.c and main_text.c find the main
 * content.
 */

#include "native.h"
#include "tokenizer.h"

enum {
    MAX_FOREIGN = 64,
    MAX_LINK = 8192,
    MAX_OUTLINE = 10000,
    /* After more tags, a title might lie so deep that the parser drops its text. */
    MAX_BEFORE_TITLE = 100,
};

/* Of each of these, only a page's first counts. */
typedef enum { TITLE = 1, BASE = 2, CANONICAL = 4, REFRESH = 8 } Single;

typedef struct {
    Text rest, agent;
    bool scripting;
    PyObject *references, *marks, *outline;
    Text foreign[MAX_FOREIGN]; /* The names of the open foreign elements */
    size_t foreign_depth, templates, other_tags;
    bool has_table;
    Single seen, seen_after_table;
    Layout layout;
} Scan;

/* A function that takes a `Scan` returns false to decline, or if Python has raised. */

static bool copy(Scan *s, Text text) {
    return PyList_Size(s->outline) < MAX_OUTLINE &&
           append(s->outline, PyBytes_FromStringAndSize(text.start, length(text)));
}

/* Whether it means the same to us as to the parser and to Python, in any encoding. */
static bool is_simple(Text text) {
    unsigned char has_other = 0; /* Without a branch, the compiler takes many bytes at a time. */
    for (const char *c = text.start; c != text.end; c++)
        has_other |= (*c < ' ') | (*c > '~') | (*c == '&');
    return !has_other;
}

static bool may_have(Text value, Text word) {
    return value.start && (!is_simple(value) || has_word(value, word));
}

/* Whether the "&" before `rest` starts no character reference, as in "?a=1&b=2". */
static bool is_mere_ampersand(Text rest) {
    while (rest.start < rest.end && (is_letter(*rest.start) || is_digit(*rest.start)))
        rest.start++;
    return starts_with(rest, "=");
}

/* Decodes an attribute's value into `to`, and returns its end. NULL leaves it to the parser. */
static char *decode(Text value, char *to) {
    if (is_simple(value))
        return (char *)memcpy(to, value.start, length(value)) + length(value);
    while (value.start < value.end) {
        char c = *to++ = *value.start++;
        if (c < ' ' || c > '~')
            return NULL;
        if (c == '&' &&
            !(take(&value, "amp;") || take(&value, "#038;") || is_mere_ampersand(value)))
            return NULL;
    }
    return to;
}

/* A link that goes into the outline leaves None in its place. `mark` is from LINK_MARKS. */
static bool on_link(Scan *s, const Tag *tag, const char *name, char mark) {
    Text value = attribute(tag, name);
    if (!value.start)
        return true;
    Text rel = attribute(tag, "rel");
    char text[MAX_LINK];
    char *end = length(value) <= MAX_LINK && is_simple(rel) ? decode(value, text) : NULL;
    if (!end)
        return append(s->references, Py_NewRef(Py_None)) && append(s->marks, Py_NewRef(Py_None)) &&
               copy(s, tag->source) && (mark != 'i' || copy(s, literal("</iframe>")));
    bool is_nofollow = may_have(rel, literal("nofollow"));
    return append(s->references, PyUnicode_FromStringAndSize(text, end - text)) &&
           append(s->marks, PyUnicode_FromOrdinal(is_nofollow ? mark - 'a' + 'A' : mark));
}

/* The tags that count in any namespace, and within a <template> too. */
static bool on_any_element(Scan *s, const Tag *tag) {
    if (is(tag->name, "a"))
        return on_link(s, tag, "href", 'a');
    if (is(tag->name, "area"))
        return on_link(s, tag, "href", 'm');
    if (is(tag->name, "iframe"))
        return on_link(s, tag, "src", 'i');
    if (is(tag->name, "input") && may_have(attribute(tag, "type"), literal("password")))
        return copy(s, tag->source);
    return true;
}

/* A tag that is misplaced in a table moves before that table, and so may overtake its like. */
static bool on_single(Scan *s, Single kind, Text source) {
    if (s->templates || s->seen_after_table & kind)
        return false;
    s->seen |= kind;
    s->seen_after_table |= s->has_table ? kind : 0;
    return copy(s, source);
}

static bool on_title(Scan *s, const Tag *tag) {
    skip_raw_text(&s->rest, tag->name);
    if (s->seen & ~s->seen_after_table & TITLE)
        return true;
    return s->other_tags <= MAX_BEFORE_TITLE && s->rest.start < s->rest.end &&
           on_single(s, TITLE, (Text){tag->source.start, s->rest.start}) &&
           copy(s, literal("</title>"));
}

static bool on_meta(Scan *s, const Tag *tag) {
    Text pragma = attribute(tag, "http-equiv"), name = attribute(tag, "name");
    if (may_have(pragma, literal("refresh")))
        return on_single(s, REFRESH, tag->source);
    bool may_matter = may_have(name, literal("robots")) || may_have(name, s->agent) ||
                      may_have(pragma, literal("content-type")) || attribute(tag, "charset").start;
    return !may_matter || copy(s, tag->source);
}

static bool has_raw_text(const Scan *s, Text name) {
    return is(name, "style") || is(name, "textarea") || is(name, "iframe") || is(name, "xmp") ||
           is(name, "noembed") || is(name, "noframes") || (s->scripting && is(name, "noscript"));
}

/* An element that a <noscript> leaves open ends with it, which html.py sees to. */
static bool on_raw_text(Scan *s, Text name) {
    Text text = s->rest;
    skip_raw_text(&s->rest, name);
    text.end = s->rest.start;
    skip_raw_text(&text, literal("noscript"));
    return s->scripting || text.start == text.end;
}

static bool open_foreign(Scan *s, const Tag *tag) {
    if (s->foreign_depth == MAX_FOREIGN || !is_simple(tag->name))
        return false;
    if (!tag->is_self_closing)
        s->foreign[s->foreign_depth++] = tag->name;
    return true;
}

static bool on_html_tag(Scan *s, const Tag *tag) {
    Text name = tag->name;
    if (!on_any_element(s, tag))
        return false;
    if (is(name, "title"))
        return on_title(s, tag);
    if (is(name, "meta"))
        return on_meta(s, tag);
    if (is(name, "base"))
        return on_single(s, BASE, tag->source);
    if (is(name, "link"))
        return !may_have(attribute(tag, "rel"), literal("canonical")) ||
               on_single(s, CANONICAL, tag->source);
    if (has_raw_text(s, name))
        return on_raw_text(s, name);
    if (is(name, "script"))
        skip_script(&s->rest);
    else
        s->other_tags++;

    if (is(name, "svg") || is(name, "math"))
        return open_foreign(s, tag);
    s->has_table |= is(name, "table");
    s->templates += is(name, "template");
    /* After each of these, the tree lacks some of the tags that follow. */
    return !(is(name, "frameset") || is(name, "plaintext") || is(name, "selectedcontent") ||
             (is(name, "col") && s->templates) ||
             (is(name, "template") && attribute(tag, "shadowrootmode").start));
}

/* Within an integration point, and from a breakout tag on, the rules are those of HTML again. */
static const char INTEGRATION_POINTS[] =
    "title desc foreignobject mi mo mn ms mtext annotation-xml";
static const char BREAKOUTS[] =
    "b big blockquote body br center code dd div dl dt em embed font h1 h2 h3 h4 h5 h6 head hr i "
    "img li listing menu meta nobr ol p pre ruby s small span strong strike sub sup table tt u ul "
    "var";

static bool on_foreign_tag(Scan *s, const Tag *tag) {
    if (has_word(literal(INTEGRATION_POINTS), s->foreign[s->foreign_depth - 1]) ||
        has_word(literal(BREAKOUTS), tag->name) || is(tag->name, "frame")) {
        s->foreign_depth = 0;
        on_html_tag(s, tag);
        return false;
    }
    return on_any_element(s, tag) && open_foreign(s, tag);
}

static bool on_end_tag(Scan *s, const Tag *tag) {
    if (!s->foreign_depth) {
        s->templates -= s->templates && is(tag->name, "template");
        return true;
    }
    while (s->foreign_depth)
        if (is_same(s->foreign[--s->foreign_depth], tag->name))
            return true;
    return false; /* It may or may not close an HTML element around them. */
}

/* It reads on after declining, for the sake of the positions. */
static bool read_page(Scan *s) {
    bool is_exact = true;
    for (Tag tag; is_exact || !PyErr_Occurred();) {
        const char *text = s->rest.start;
        Token token = next_token(&s->rest, &tag);
        add_text(&s->layout, (Text){text, tag.source.start}, s->rest.end);
        if (token == END_OF_PAGE)
            break;
        if (token == START_TAG) {
            if (!s->foreign_depth)
                add_start_tag(&s->layout, &tag, PyList_Size(s->references));
            is_exact &= s->foreign_depth ? on_foreign_tag(s, &tag) : on_html_tag(s, &tag);
        } else if (token == END_TAG) {
            add_end_tag(&s->layout, &tag);
            is_exact &= on_end_tag(s, &tag);
        }
        is_exact &= token != CDATA || !s->foreign_depth;
    }
    return is_exact;
}

PyObject *scan(Text page, Text agent, bool scripting, Text weights) {
    /* No list is made later, since that could start the garbage collector, and so another scan. */
    PyObject *lists = Py_BuildValue("[][][][]"), *found = NULL;
    if (!lists)
        return NULL;
    Scan s = {page,
              agent,
              scripting,
              PyTuple_GetItem(lists, 0),
              PyTuple_GetItem(lists, 1),
              PyTuple_GetItem(lists, 2),
              .layout = empty_layout()};
    bool is_exact = read_page(&s);
    const Box *crown = find_trunk(&s.layout);
    if (!PyErr_Occurred() && find_content(&s.layout, crown, weights, PyTuple_GetItem(lists, 3)))
        found = Py_BuildValue("ONN", lists, main_text(&s.layout, crown), PyBool_FromLong(is_exact));
    Py_DECREF(lists);
    return found;
}
