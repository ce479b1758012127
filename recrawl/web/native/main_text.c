/* Picks a page's main text: the sentences in the part of the trunk that has most of the story.
 *
 * A page with hardly any, such as a list of headlines, is known by all but its boilerplate.
 */

#include "native.h"

typedef enum { SENTENCE, LINE, REST, GRADES } Grade;

enum { SHORTEST_SENTENCE = 30, LEAST_TENTHS_OF_STORY = 7, MOST_LINES_PER_SENTENCE = 10 };

static const Box *fork_of(const Layout *l, const Box *box) {
    return box->is_on_trunk ? box : l->boxes + l->boxes[box->branch].parent;
}

static Grade grade_of(const Layout *l, const Box *part, const Block *block) {
    const Box *box = l->boxes + block->box;
    if (box->around & BOILERPLATE)
        return REST;
    bool is_sentence = block->amount.plain >= SHORTEST_SENTENCE &&
                       block->amount.plain > block->amount.linked && fork_of(l, box) >= part &&
                       !(box->off_trunk & (BYLINE | TAGS | CAPTION | HIDDEN));
    return is_sentence ? SENTENCE : LINE;
}

static Grade last_grade(const Layout *l, const Box *part) {
    int sizes[GRADES] = {0};
    for (const Block *block = l->blocks; block < l->blocks + l->block_count; block++)
        sizes[grade_of(l, part, block)] += size_of(block->amount);
    return sizes[SENTENCE] > sizes[LINE] / MOST_LINES_PER_SENTENCE ? SENTENCE
           : sizes[LINE]                                           ? LINE
                                                                   : REST;
}

/* Returns the size of the text, and copies it unless `to` is NULL. */
static size_t gather(const Layout *l, const Box *part, Grade last, char *to) {
    size_t size = 0;
    for (const Piece *piece = l->pieces; piece < l->pieces + l->piece_count; piece++) {
        if (grade_of(l, part, l->blocks + piece->block) > last)
            continue;
        if (to) {
            memcpy(to + size, piece->text.start, length(piece->text));
            to[size + length(piece->text)] = ' ';
        }
        size += length(piece->text) + 1;
    }
    return size;
}

PyObject *main_text(const Layout *l, const Box *crown) {
    const Box *part = crown;
    while (part->amount.story < l->boxes->amount.story / 10 * LEAST_TENTHS_OF_STORY)
        part = l->boxes + part->parent;
    Grade last = last_grade(l, part);
    PyObject *text = PyBytes_FromStringAndSize(NULL, gather(l, part, last, NULL));
    if (text)
        gather(l, part, last, PyBytes_AsString(text));
    return text;
}
