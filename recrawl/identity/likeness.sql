-- Whether two answers are the same page, by what is stored of them. `a`, `b` and `page` are rows.
-- reads: before, decoded
-- makes: words_apart, likeness, unquoted, shown, says, is_blank,
-- makes: says_only, title_parts, says_missing, is_about_missing

-- In how many words two pages differ at least, by their sketches: see recrawl/web/markup/sketches.py. It is
-- the fewest powers of two that make up the difference, the weight of its non-adjacent form.
CREATE TEMP MACRO fewest_powers(n) AS bit_count((xor(3 * n, n) >> 1) & 18446744073709551615::HUGEINT);

CREATE TEMP MACRO apart(one, other) AS fewest_powers(abs(one::HUGEINT - other));

CREATE TEMP MACRO words_apart(a, b) AS
apart(a.sketch[1], b.sketch[1]) + apart(a.sketch[2], b.sketch[2]);

-- A token or an echoed URL changes a few words, but in a tiny page those may be all that it says. A
-- date changes several numbers, and with them the names of its day and month.
CREATE TEMP MACRO usual_change(size, numbers) AS
least(size // 250, 4) + CASE WHEN numbers < 3 THEN 0 WHEN size < getvariable('large_page') THEN 4 ELSE 2 END;

-- The last letter of a URL is in the checksum each time that the text quotes it.
CREATE TEMP MACRO last_letter(url) AS if(url[-1] >= 'a', ord(url[-1]), 0);

CREATE TEMP MACRO has_word_sum(a, b) AS ((a.word_sum - b.word_sum) & 255)
    IN (
        0,
        (last_letter(a.url) - last_letter(b.url)) & 255,
        (2 * (last_letter(a.url) - last_letter(b.url))) & 255
    );

-- Two answers are the `same`, or `close` if they differ as a small box of changing tips would make
-- them, or else of `one_size` or NULL. Anything short of `same` needs further evidence. The list
-- only serves to name the distances, which a macro would otherwise work out for each use.
CREATE TEMP MACRO likeness(a, b, echoes := 0) AS [
    CASE
        WHEN a.fingerprint = b.fingerprint THEN 'same'
        WHEN d.bytes > 300 + a.size / 100 + 6 * a.distinct_links + 4 * strlen(a.url) THEN NULL
        -- Without sketches the census must agree, and the URLs explain the difference in size.
        WHEN d.words IS NULL AND a.spaces = b.spaces AND has_word_sum(a, b)
            AND d.bytes <= 24 + 8 * d.url_length + 6 * a.distinct_links THEN 'same'
        WHEN d.numbers <= 12 AND d.words <= usual_change(a.size, d.numbers) + echoes THEN 'same'
        WHEN d.numbers <= 12 AND d.words <= least(a.size // 75, 20) + echoes THEN 'close'
        WHEN a.size >= getvariable('large_page') AND d.bytes <= 100 + 5 * a.distinct_links THEN 'one_size'
    END
    FOR d IN [{
        words: words_apart(a, b),
        numbers: apart(a.sketch[3], b.sketch[3]),
        bytes: abs(a.size - b.size),
        url_length: abs(strlen(a.url) - strlen(b.url))
    }]
][1];

-- A title without the URL or the path that it may quote, or the path's last segment.
CREATE TEMP MACRO unquoted(title, url) AS title
    .replace(decoded(url).regexp_replace('^[^/]*//[^/]*', ''), '/')
    .regexp_replace('\S*/\S*', '', 'g')
    .replace(decoded(url).before('?').rtrim('/').string_split('/')[-1], '');

CREATE TEMP MACRO shown(page) AS concat_ws(' ', page.title, page.excerpt.text);

CREATE TEMP MACRO says(page, words) AS regexp_matches(shown(page), getvariable(words));

-- Whether a line of the text says one of these `words`, and nothing that would make it a topic.
CREATE TEMP MACRO filler() AS '(?:' || getvariable('filler') || '|' || getvariable('pages') || '|[ -/:-@_’…。、！–—])*';

CREATE TEMP MACRO says_only(text, words) AS
coalesce(regexp_matches(text, '(?m)^' || filler() || '(?:' || words || ')' || filler() || '$'), false);

-- A site's name may follow in the title, but no question or clause. An article repeats its title
-- in a heading, which then has more than the words.
CREATE TEMP MACRO title_parts(title) AS
regexp_replace(if(contains(title, '?'), '', title), ' (?:[-–—|·»]|::) +([^a-z]|\S+$)', chr(10) || '\1', 'g')
    .regexp_replace('(?m)^[^:\n]*: ', '', 'g');

-- Only the title and the first heading speak for the whole page. Any later line must name the page.
CREATE TEMP MACRO says_missing(title, headings, text) AS CASE
    WHEN says_only(
        string_split(concat(headings, chr(10), regexp_replace(text, '[.!] ', chr(10), 'g')), chr(10))
            .list_filter(lambda line, n: n = 1 OR line = text OR regexp_matches(line, getvariable('pages')))
            .array_to_string(chr(10)),
        getvariable('not_found')
    ) THEN true
    WHEN says_only(title, '404|' || getvariable('not_found')) THEN true
    WHEN says_only(title_parts(title), '404') AND says_only(headings, '404') THEN true
    WHEN contains(headings, left(title, 24)) AND title_parts(title) <> title THEN false
    ELSE says_only(title_parts(title), getvariable('not_found'))
END;

CREATE TEMP MACRO is_about_missing(url) AS regexp_matches(url, '\D404(\D|$)|' || getvariable('not_found'));

CREATE TEMP MACRO is_blank(page) AS
coalesce(page.excerpt.scripts IS NOT NULL AND page.excerpt.length <= 40, false);
