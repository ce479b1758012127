/* After a change to these words, train the model again: see benchmarks/train_positions.py. */

#include "signs.h"

static const struct {
    Signs signs;
    const char *tags, *words;
} MEANINGS[] = {
    {BREAKS,
     "address article aside blockquote br center dd details dialog div dl dt fieldset "
     "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre "
     "section summary table td th tr ul",
     ""},
    {EMPTY, "area base br col embed hr img input link meta param source track wbr", ""},
    {ENDS_ITS_LIKE, "dd dt li option td th tr", ""},
    {UNREAD, "select svg template", ""},
    {MENU, "menu nav",
     "menu menus nav navs navbar navigation navi submenu subnav megamenu mega "
     "mainmenu topnav topbar dropdown breadcrumb crumb crumbs pagination pager "
     "paging skip toolbar filter facet facets"},
    {FOOT, "footer", "footer foot colophon copyright legal disclaimer"},
    {SIDE, "aside", "sidebar side sidenav aside rail complementary secondary"},
    {RELATED, "",
     "related recommended popular trending recent latest more readmore next prev "
     "previous similar teaser recirc outbrain taboola yarpp also suggested upsell "
     "most read see view explore"},
    {SOCIAL, "",
     "share sharer shares sharing sharedaddy sharebar social follow facebook linkedin "
     "pinterest whatsapp addthis addtoany print intent mailto javascript"},
    {COMMENTS, "", "comment respond reply replies disqus"},
    {OFFER, "",
     "ad ads advert promo promotion sponsor newsletter subscribe signup sign login "
     "register donate paywall contact affiliate"},
    {DIALOG, "dialog", "modal popup dialog cookie consent gdpr drawer offcanvas tooltip privacy"},
    {HEAD, "header", "header head masthead banner hero logo"},
    {BYLINE, "address time",
     "author byline meta metadata date bio posted published written by "
     "user username profile avatar vcard"},
    {TAGS, "", "tag tags tagged category cat cats topic topics label labels keywords filed terms"},
    {BUTTON, "button form label", "btn button cta action icon click buy shop get try learn add"},
    {CAPTION, "figcaption figure", "caption credit photo image gallery figure video"},
    {SOURCE, "blockquote cite code pre", "tweet embed quote reference footnote source citation"},
    {HIDDEN, "noscript", "hidden hide sr"},
    {CARD, "", "card cards grid carousel slider slide swiper tile thumb thumbnail item product"},
    {CONTENTS, "", "toc contents anchor headerlink"},
    {STORY, "", "article entry post story prose rich richtext wysiwyg markdown body paragraph"},
    {MAIN, "main", "main primary"},
    {WIDGET, "", "widget well blogroll archive"},
    {ARTICLE, "article", ""},
    {PARAGRAPH, "p", ""},
    {ITEM, "dd dt li", ""},
    {CELL, "td th", ""},
    {HEADING, "h1 h2 h3 h4 h5 h6", ""},
    {H1, "h1", ""},
    {STRESS, "b em i strong", ""},
};

enum { SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS };

static struct Slot {
    Word word;
    Signs of_tag, of_word;
} slots[SLOTS];

/* The word's slot in the hash table, or else an empty one. */
static struct Slot *slot_of(Word word) {
    size_t place = word * 0x9E3779B97F4A7C15 >> (64 - SLOT_BITS);
    while (slots[place].word != word && slots[place].word)
        place = (place + 1) % SLOTS;
    return &slots[place];
}

static void learn(const char *words, Signs of_tag, Signs of_word) {
    for (Text rest = literal(words); length(rest); take(&rest, " ")) {
        Text text = {rest.start, find(rest, ' ')};
        struct Slot *slot = slot_of(word_of(text));
        *slot = (struct Slot){word_of(text), slot->of_tag | of_tag, slot->of_word | of_word};
        rest.start = text.end;
    }
}

void learn_signs(void) {
    for (size_t i = 0; i < sizeof MEANINGS / sizeof *MEANINGS; i++) {
        learn(MEANINGS[i].tags, MEANINGS[i].signs, 0);
        learn(MEANINGS[i].words, 0, MEANINGS[i].signs);
    }
}

Signs signs_of_tag(Word name) { return slot_of(name)->of_tag; }

/* A word also ends before a capital, as in "mainMenu". */
Signs signs_of_words(Text text, size_t most) {
    const char *end = length(text) > most ? text.start + most : text.end;
    Signs signs = 0;
    for (const char *c = text.start; c != end;) {
        const char *start = c++;
        if (!is_letter(*start))
            continue;
        while (c != end && (is_small(*c) || (is_letter(*c) && !is_small(c[-1]))))
            c++;
        signs |= slot_of(word_of((Text){start, c}))->of_word;
    }
    return signs;
}
