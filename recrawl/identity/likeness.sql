-- Whether two answers are the same page, by what is stored of them. `a`, `b` and `page` are rows.

-- In how many words two pages differ at least, by their sketches: see recrawl/web/sketches.py. It is
-- the fewest powers of two that make up the difference, the weight of its non-adjacent form.
CREATE TEMP MACRO fewest_powers(n) AS bit_count((xor(3 * n, n) >> 1) & 18446744073709551615::HUGEINT);

CREATE TEMP MACRO apart(one, other) AS fewest_powers(abs(one::HUGEINT - other));

-- A token or an echoed URL changes a few words, but in a tiny page those may be all that it says.
-- A date changes several numbers, and with them the names of its day and month.
CREATE TEMP MACRO are_few(words, numbers, size, echoes) AS
numbers <= 10 AND words <= least(size // 250 + if(numbers >= 3, 4, 0), if(numbers >= 3, 6, 4)) + echoes;

CREATE TEMP MACRO has_same_words(a, b, echoes := 0) AS coalesce(
    a.fingerprint = b.fingerprint OR (
        are_few(
            apart(a.word_sketch, b.word_sketch), apart(a.number_sketch, b.number_sketch), a.size, echoes
        )
        AND abs(a.size - b.size) <= 300 + a.size / 100 + 6 * a.distinct_links + 4 * strlen(a.url)
    ),
    false
);

CREATE TEMP MACRO decoded(text) AS coalesce(try(url_decode(text)), text);

CREATE TEMP MACRO without_paths(title) AS regexp_replace(title, '\S*/\S*', '', 'g');

-- A title without the URL or the path that it may quote, or the path's last segment.
CREATE TEMP MACRO unquoted(title, url) AS title
    .replace(decoded(url).regexp_replace('^[^/]*//[^/]*', ''), '/')
    .without_paths()
    .replace(decoded(url).before('?').rtrim('/').string_split('/')[-1], '');

CREATE TEMP MACRO shown(page) AS concat_ws(' ', page.title, page.excerpt.text);

CREATE TEMP MACRO says(page, words) AS regexp_matches(shown(page), getvariable(words));

CREATE TEMP MACRO is_blank(page) AS
coalesce(page.excerpt.scripts IS NOT NULL AND page.excerpt.length <= 40, false);
