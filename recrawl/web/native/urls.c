/* Resolves the references that are *plain*: the URL parser would leave their text as it is, so it
 * need only be appended to a part of the base. links.py has the parser for all others.
 */

#include "native.h"

enum { MAX_PLAIN = 2048 };

/* The characters that stay as they are anywhere in a path or a query. */
static const bool STAYS[256] = {
    ['a' ... 'z'] = 1, ['A' ... 'Z'] = 1, ['0' ... '9'] = 1, ['-'] = 1, ['_'] = 1,
    ['~'] = 1,         ['/'] = 1,         ['?'] = 1,         ['='] = 1, ['&'] = 1,
    [':'] = 1,         [';'] = 1,         [','] = 1,         ['+'] = 1, ['@'] = 1,
    ['!'] = 1,         ['$'] = 1,         ['('] = 1,         [')'] = 1, ['*'] = 1,
};

static bool is_unreserved(char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

static int hex_value(char c) {
    return is_digit(c) ? c - '0' : c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

/* Whether the text starts with an escape that is canonical already (RFC 3986, 6.2.2). */
static bool is_at_normal_escape(Text text) {
    if (length(text) < 3 || *text.start != '%')
        return false;
    int high = hex_value(text.start[1]), low = hex_value(text.start[2]);
    return high >= 0 && low >= 0 && (high >= 8 || !is_unreserved(high * 16 + low));
}

/* A path with its query. No segment of the path may begin with a dot. */
static bool is_plain_path(Text path) {
    const char *query = find(path, '?');
    for (const char *c = path.start; c < path.end; c++) {
        if (STAYS[(unsigned char)*c])
            continue;
        bool is_inner_dot = *c == '.' && (c > query || (c > path.start && c[-1] != '/'));
        if (!is_inner_dot && !is_at_normal_escape((Text){c, path.end}))
            return false;
    }
    return true;
}

/* Moves past a name in lower case that is neither an IP address nor punycode. */
static bool take_plain_host(Text *rest) {
    for (;;) {
        const char *label = rest->start, *c = label;
        if (starts_with(*rest, "xn--"))
            return false;
        while (c < rest->end && ((*c >= 'a' && *c <= 'z') || is_digit(*c) || *c == '-'))
            c++;
        rest->start = c;
        if (c == label)
            return false;
        if (!take(rest, "."))
            return is_letter(*label) && (c == rest->end || *c == '/');
    }
}

/* The base's directory, less one segment for each "../" that is taken from the reference. */
static Text take_directory(const Base *base, Text *reference) {
    Text directory = base->directory;
    while (take(reference, "../")) {
        if (length(directory) > length(base->origin) + 1)
            directory.end--;
        while (length(directory) > length(base->origin) + 1 && directory.end[-1] != '/')
            directory.end--;
    }
    return directory;
}

static PyObject *joined(Text prefix, Text reference, const char *suffix) {
    char url[MAX_PLAIN];
    Text parts[] = {prefix, reference, literal(suffix)};
    size_t size = 0;
    for (int i = 0; i < 3; i++) {
        if (length(parts[i]) > MAX_PLAIN - size)
            Py_RETURN_NONE;
        memcpy(url + size, parts[i].start, length(parts[i]));
        size += length(parts[i]);
    }
    return PyUnicode_FromStringAndSize(url, size);
}

PyObject *resolve_plain(const Base *base, Text reference) {
    reference.end = find(reference, '#');
    if (!length(reference))
        return joined(base->url, reference, "");
    Text path = reference;
    bool has_scheme = take(&path, "https://") || take(&path, "http://");
    if (has_scheme || take(&path, "//")) {
        if (!take_plain_host(&path) || !is_plain_path(path))
            Py_RETURN_NONE;
        return joined(has_scheme ? literal("") : base->scheme, reference, length(path) ? "" : "/");
    }
    Text prefix = *path.start == '/' ? base->origin : take_directory(base, &path);
    Text first_segment = {reference.start, find(reference, '/')};
    bool may_have_scheme = find(first_segment, ':') < first_segment.end;
    if (may_have_scheme || *reference.start == '?' || !is_plain_path(path))
        Py_RETURN_NONE;
    return joined(prefix, path, "");
}
