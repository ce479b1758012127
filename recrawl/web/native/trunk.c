/* Finds the main part of a page.
 *
 * The *trunk* leads from the root to the child with most of its parent's weight, for as long as
 * there is one, and ends in the *crown*. A box's *branch* is the highest of its ancestors off the
 * trunk, and its *twig* is the highest that adds nothing to its story.
 */

#include "layout.h"

enum { LONG_BLOCK = 60, MOST_OF_NAMES = 64 };

#define EACH_BOX(box) for (Box *box = l->boxes + 1; box < l->boxes + l->box_count; box++)
#define EACH_BOX_BACKWARDS(box) for (Box *box = l->boxes + l->box_count - 1; box > l->boxes; box--)
#define EACH_BLOCK(block)                                                                          \
    for (Block *block = l->blocks; block < l->blocks + l->block_count; block++)
#define PARENT(box) (l->boxes + (box)->parent)

static void add(Amount *sum, Amount a) {
    *sum = (Amount){sum->plain + a.plain, sum->linked + a.linked, sum->links + a.links,
                    sum->prose + a.prose, sum->story + a.story};
}

static void sum_up(Layout *l) {
    EACH_BLOCK(block) {
        Amount *own = &block->amount;
        own->prose = own->plain >= LONG_BLOCK && own->plain > own->linked ? own->plain : 0;
        l->boxes[block->box].amount.prose += own->prose;
    }
    EACH_BOX_BACKWARDS(box) {
        add(&PARENT(box)->amount, box->amount);
        PARENT(box)->within |= box->within |= box->signs;
    }
}

/* Reading names is slow, and within a menu or a footer without prose they would change nothing. */
static void read_names(Layout *l) {
    EACH_BOX(box) {
        const Box *parent = PARENT(box);
        if (parent->signs & (MENU | FOOT) && !parent->amount.prose &&
            !(parent->within & (MAIN | H1)))
            box->signs |= parent->signs & (MENU | FOOT);
        else if (box->amount.linked || box->amount.prose)
            box->signs |= signs_of_words(box->classes, MOST_OF_NAMES) |
                          signs_of_words(box->id, MOST_OF_NAMES);
    }
}

/* A wrapper around the main part says nothing by a class such as "has-sidebar". */
static void inherit_signs(Layout *l) {
    EACH_BOX(box) {
        bool is_large = size_of(box->amount) > size_of(l->boxes->amount) / 4;
        bool is_wrapper = box->is_on_trunk || box->within & MAIN || (box->within & H1 && is_large);
        Signs own = is_wrapper ? box->signs & (STORY | MAIN | ARTICLE) : box->signs;
        box->around = PARENT(box)->around | own;
        box->off_trunk = box->is_on_trunk ? 0 : PARENT(box)->off_trunk | own;
    }
}

static Box *find_crown(Layout *l) {
    EACH_BLOCK(block) {
        Box *box = &l->boxes[block->box];
        int doubt = box->around & (MENU | FOOT | COMMENTS | DIALOG) ? 16
                    : box->around & BOILERPLATE                     ? 4
                                                                    : 1;
        box->weight += (block->amount.prose + size_of(block->amount) / 16) / doubt;
    }
    EACH_BOX_BACKWARDS(box) PARENT(box)->weight += box->weight;
    Box *crown = l->boxes;
    crown->is_on_trunk = true;
    EACH_BOX(box) {
        box->is_on_trunk = PARENT(box) == crown && box->weight > crown->weight / 20 * 11 &&
                           !(box->signs & PARAGRAPH);
        crown = box->is_on_trunk ? box : crown;
    }
    return crown;
}

static void find_story(Layout *l) {
    Amount before = {0};
    EACH_BLOCK(block) {
        Box *box = &l->boxes[block->box];
        block->amount.story = box->around & BOILERPLATE ? 0 : block->amount.prose;
        box->amount.story += block->amount.story;
        block->before = before;
        add(&before, block->amount);
    }
    EACH_BOX_BACKWARDS(box) PARENT(box)->amount.story += box->amount.story;
}

Box *find_trunk(Layout *l) {
    sum_up(l);
    read_names(l);
    inherit_signs(l);
    Box *crown = find_crown(l);
    inherit_signs(l);
    find_story(l);
    EACH_BOX(box) {
        const Box *parent = PARENT(box);
        bool is_twig = parent->amount.story > box->amount.story || !box->parent;
        box->twig = is_twig ? box - l->boxes : parent->twig;
        box->branch = parent->is_on_trunk ? box - l->boxes : parent->branch;
        box->steps = box->is_on_trunk ? 0 : parent->steps + 1;
    }
    return crown;
}
