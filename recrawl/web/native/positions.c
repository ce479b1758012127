/* Tells which links stand in a page's main content, by a neural network with one hidden layer.
 *
 * Its weights are floats: a row for each feature, then one for the output, and that one's bias.
 * benchmarks/train_positions.py makes them, and must run again after any change to a feature.
 */

#include "native.h"

enum { HIDDEN_UNITS = 32, SIZES = 32, FLAGS = 128, MOST_OF_TEXT = 24, MOST_OF_URL = 48 };

typedef struct {
    float sizes[SIZES];
    uint64_t flags[FLAGS / 64];
} Features;

typedef struct {
    float of_sizes[SIZES][HIDDEN_UNITS], of_flags[FLAGS][HIDDEN_UNITS];
    float of_units[HIDDEN_UNITS], bias;
} Model;

/* About an eighth of log2(1 + n). It comes from a float's bits, and so is the same everywhere. */
static float scale(int n) {
    union {
        float real;
        int32_t bits;
    } it = {1 + n};
    return (it.bits - 0x3F800000) * 0x1p-26f;
}

static float share(int part, int whole) { return (float)part / (whole + 1); }

#define OF_BOX(box)                                                                                \
    scale(size_of(box->amount)), scale(box->amount.links),                                         \
        share(box->amount.linked, size_of(box->amount)), share(box->amount.story, page.story)

static Features features_of(const Layout *l, const Box *crown, const Link *link) {
    const Box *box = &l->boxes[link->box], *twig = &l->boxes[box->twig];
    const Box *branch = &l->boxes[box->branch], *fork = &l->boxes[branch->parent];
    const Block *block = &l->blocks[link->block], *title = &l->blocks[l->title_block];
    Amount page = l->boxes->amount, line = block->amount, before = block->before;
    Amount at_title = block >= title ? title->before : before;
    Text href = link->href;
    // clang-format off
    bool facts[] = {
        true, starts_with(href, "#"), find(href, '?') < href.end, link->opens_window,
        box->classes.start,
        block >= title, fork == crown, branch > crown, fork->within & H1, branch->within & H1,
        crown->within & H1, l->boxes->within & MAIN, box->around & MAIN, box->around & ARTICLE,
        box->around & STORY, box->around & BOILERPLATE, crown->around & MAIN,
        crown->around & ARTICLE, crown->around & STORY,
    };
    uint64_t flags = box->off_trunk & (H1 - 1);
    for (size_t i = 0; i < sizeof facts; i++)
        flags |= (uint64_t)facts[i] << (32 + i);
    uint64_t words = (uint16_t)signs_of_words(block->opening, MOST_OF_TEXT);
    words |= (uint64_t)(uint16_t)signs_of_words(href, MOST_OF_URL) << 16;
    return (Features){
        {
            scale(box->amount.linked), scale(length(href)), scale(box->steps),
            scale(link->plain_before), scale(line.plain - link->plain_before), scale(line.links),
            share(line.linked, size_of(line)), scale(line.story),
            scale(size_of(before) - size_of(at_title)), scale(before.links - at_title.links),
            scale(before.story - at_title.story), scale(before.story),
            scale(page.story - before.story), share(before.story, page.story),
            OF_BOX(twig), OF_BOX(branch), OF_BOX(crown), share(fork->amount.story, page.story),
            scale(page.story), scale(page.links), share(page.linked, size_of(page)),
            share(page.story, page.prose), scale(fork->amount.links),
        },
        {flags, words},
    };
    // clang-format on
}

static bool is_content(const Model *model, const Features *features) {
    float units[HIDDEN_UNITS] = {0}, odds = model->bias;
    for (int i = 0; i < SIZES; i++)
        for (int unit = 0; unit < HIDDEN_UNITS; unit++)
            units[unit] += features->sizes[i] * model->of_sizes[i][unit];
    for (int i = 0; i < FLAGS / 64; i++)
        for (uint64_t flags = features->flags[i]; flags; flags &= flags - 1)
            for (int unit = 0; unit < HIDDEN_UNITS; unit++)
                units[unit] += model->of_flags[64 * i + __builtin_ctzll(flags)][unit];
    for (int unit = 0; unit < HIDDEN_UNITS; unit++)
        odds += (units[unit] > 0 ? units[unit] : 0) * model->of_units[unit];
    return odds > 0;
}

/* Most links need no model: they have no words, or stand in a menu or a footer. */
static bool may_be_content(const Box *box) {
    return box->amount.linked && !(box->off_trunk & (MENU | FOOT));
}

bool find_content(const Layout *l, const Box *crown, Text weights, PyObject *list) {
    if (length(weights) && length(weights) != sizeof(Model))
        return PyErr_Format(PyExc_ValueError, "The model must have %zu bytes", sizeof(Model));
    bool goes_on = true;
    for (const Link *link = l->links; goes_on && link < l->links + l->link_count; link++) {
        if (!may_be_content(&l->boxes[link->box]))
            continue;
        Features features = features_of(l, crown, link);
        if (!length(weights))
            goes_on = append(list, Py_BuildValue("iy#", link->number, &features, sizeof features));
        else if (is_content((const Model *)weights.start, &features))
            goes_on = append(list, PyLong_FromLong(link->number));
    }
    return goes_on;
}
