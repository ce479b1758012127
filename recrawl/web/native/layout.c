#include "layout.h"

enum {
    MAX_PARTS = 100000, /* Any further text counts for the last box and block. */
    MAX_UNCLOSED = 24, /* An end tag closes no more elements, which keeps the time linear. */
};

/* Fresh memory for each page would take longer than filling it does. */
Layout empty_layout(void) {
    static Box boxes[MAX_PARTS];
    static Block blocks[MAX_PARTS];
    static Link links[MAX_PARTS];
    static Piece pieces[MAX_PARTS];
    *boxes = (Box){0};
    *blocks = (Block){0};
    return (Layout){boxes, blocks, links, pieces, .box_count = 1, .block_count = 1};
}

/* The characters of UTF-8, but for spaces. Those of Chinese and its like count twice. It takes 16
 * bytes at once, and ignores those past the text's end. */
static int letters(Text text, const char *page_end) {
    int count = 0;
    for (size_t done = 0; done < length(text); done += 16) {
        const char *at = text.start + done;
        char last[16] = {0};
        const char *bytes = page_end - at < 16 ? memcpy(last, at, page_end - at) : at;
        unsigned char size = text.end - at < 16 ? text.end - at : 16, some = 0;
#pragma GCC unroll 1
        for (unsigned char i = 0; i < 16; i++) {
            unsigned char c = bytes[i];
            some += -(i < size) & (((signed char)c > ' ') + (c >= 0xC0) + (c >= 0xE3));
        }
        count += some;
    }
    return count;
}

void add_text(Layout *l, Text text, const char *page_end) {
    Box *box = &l->boxes[l->open];
    Block *block = &l->blocks[l->block_count - 1];
    int count = box->signs & UNREAD ? 0 : letters(text, page_end);
    if (count && !block->opening.start) {
        block->opening = text;
        block->box = l->open;
    }
    if (count && l->piece_count < MAX_PARTS)
        l->pieces[l->piece_count++] = (Piece){text, l->block_count - 1};
    *(l->open_link ? &box->amount.linked : &box->amount.plain) += count;
    *(l->open_link ? &block->amount.linked : &block->amount.plain) += count;
}

static void break_line(Layout *l) {
    Block *block = &l->blocks[l->block_count - 1];
    if (block->opening.start && l->block_count < MAX_PARTS)
        l->blocks[l->block_count++] = (Block){0};
}

/* A box with nothing in it is forgotten. */
static void close_box(Layout *l) {
    Box *box = &l->boxes[l->open];
    l->box_count -= l->open == l->box_count - 1 && !(size_of(box->amount) || box->amount.links);
    l->open_link = l->open == l->open_link ? 0 : l->open_link;
    l->open = box->parent;
}

static void open_box(Layout *l, const Tag *tag, Word name, Signs signs, int references) {
    Box *box = &l->boxes[l->box_count];
    *box = (Box){name, .parent = l->open, .signs = signs | (l->boxes[l->open].signs & UNREAD)};
    l->open = l->box_count++;
    for (const Attribute *it = tag->noted; it < tag->noted + tag->noted_count; it++) {
        if (is(it->name, "class"))
            box->classes = it->value;
        else if (is(it->name, "id") || (is(it->name, "role") && !box->id.start))
            box->id = it->value;
        else if (is(it->name, "style") ? starts_with(it->value, "display:")
                                       : is(it->name, "hidden"))
            box->signs |= HIDDEN;
    }
    Text href = is(tag->name, "a") ? attribute(tag, "href") : (Text){0};
    if (href.start) {
        Amount *line = &l->blocks[l->block_count - 1].amount;
        l->links[l->link_count++] = (Link){href,        references,
                                           l->open,     l->block_count - 1,
                                           line->plain, attribute(tag, "target").start};
        l->open_link = l->open;
        box->amount.links = 1;
        line->links++;
    }
}

/* First it closes the elements that need no end tag. */
void add_start_tag(Layout *l, const Tag *tag, int references) {
    Word name = word_of(tag->name);
    Signs signs = signs_of_tag(name);
    if (signs & (UNREAD | EMPTY) && find(tag->name, '-') < tag->name.end)
        signs = 0; /* It is a custom element, such as <template-list>. */
    while (l->open_link && name == l->boxes[l->open_link].name)
        close_box(l);
    if (signs & BREAKS)
        break_line(l);
    if (signs & EMPTY || (signs & UNREAD && tag->is_self_closing))
        return;
    if (signs & BREAKS && l->boxes[l->open].signs & PARAGRAPH)
        close_box(l);
    if (signs & ENDS_ITS_LIKE && l->boxes[l->open].name == name)
        close_box(l);
    if (signs & H1 && !l->title_block)
        l->title_block = l->block_count - 1;
    if (l->box_count < MAX_PARTS)
        open_box(l, tag, name, signs, references);
}

void add_end_tag(Layout *l, const Tag *tag) {
    Word name = word_of(tag->name);
    int box = l->open;
    for (int steps = 0; box && l->boxes[box].name != name; box = l->boxes[box].parent)
        if (++steps == MAX_UNCLOSED)
            return;
    if (l->boxes[box].signs & BREAKS)
        break_line(l);
    while (box && l->open >= box)
        close_box(l);
}
