/* A rough tree of the page, made in passing, with the amount of text in each part. */

#pragma once

#include "signs.h"
#include "tokenizer.h"

typedef struct {
    int plain, linked; /* The letters outside links, and those within */
    int links;
    int prose; /* The plain letters of long blocks */
    int story; /* The prose outside boilerplate */
} Amount;

/* An element. Its parent comes before it, and the first box is the whole page. */
typedef struct {
    Word name;
    Text classes, id;
    int parent;
    Amount amount;
    Signs signs, within, around; /* Its own, and with those of its descendants or its ancestors */
    Signs off_trunk; /* Those of `around` since the trunk */
    int weight, twig, branch, steps;
    bool is_on_trunk;
} Box;

/* The text between two tags that break the line. */
typedef struct {
    Text opening; /* Its first piece of text */
    int box;
    Amount amount, before;
} Block;

/* The text between any two tags. */
typedef struct {
    Text text;
    int block;
} Piece;

typedef struct {
    Text href;
    int number; /* Its place among the scan's references */
    int box, block, plain_before;
    bool opens_window;
} Link;

typedef struct {
    Box *boxes;
    Block *blocks;
    Link *links;
    Piece *pieces;
    int box_count, block_count, link_count, piece_count;
    int open, open_link, title_block; /* Each is 0 if there is none. */
} Layout;

/* All layouts share their memory, so this ends the use of the last one. */
Layout empty_layout(void);

void add_text(Layout *layout, Text text, const char *page_end);
void add_start_tag(Layout *layout, const Tag *tag, int references);
void add_end_tag(Layout *layout, const Tag *tag);

/* Fills in what the boxes and the blocks lack. Returns the crown: see trunk.c. */
Box *find_trunk(Layout *layout);

static inline int size_of(Amount amount) { return amount.plain + amount.linked; }
