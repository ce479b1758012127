-- Where discovery may go: to the list's sites, and to those where listed URLs have moved.
-- reads: site
-- makes: scope, scope_hash, wanted_sitemaps, shape, is_dated, most_repeats, corrected_depths

CREATE OR REPLACE TEMP TABLE scope AS
SELECT site(url, host, domain) AS site FROM stored.urls
UNION
SELECT site(url, host, domain) FROM stored.latest WHERE depth = 0;

CREATE OR REPLACE TEMP VIEW scope_hash AS
SELECT lower(to_hex(coalesce(bit_xor(md5_number(site)) >> 64, 0)::UBIGINT)) FROM scope;

CREATE OR REPLACE TEMP TABLE wanted_sitemaps (url VARCHAR, depth BIGINT);  -- sitemaps.sql fills it.

-- A pattern for the names of the months, in English and German, in full or shortened.
CREATE OR REPLACE TEMP MACRO month_name() AS
'jan(uary?)?|feb(ruary?)?|mar(ch)?|maerz|apr(il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(ust)?|sep(t|tember)?'
|| '|o[ck]t(ober)?|nov(ember)?|de[cz](ember)?';

-- URLs of one shape differ only in their numbers, codes, months and query values.
CREATE OR REPLACE TEMP MACRO shape(url) AS
web.path_of(url)
    .regexp_replace('=[^&;]*', '=', 'g')
    .regexp_replace('(?i)[[:alnum:]]*\d[[:alnum:]]*|\b(' || month_name() || ')\b', '#', 'g');

-- A URL is dated if it ends in a date, has one as a parameter, or has a number after "calendar".
CREATE OR REPLACE TEMP MACRO is_dated(url) AS regexp_matches(
    web.path_of(url),
    '(?i)/((' || month_name() || ')[-/_])?(19|20|21)\d\d([-/_](\d\d?|' || month_name() || ')){0,2}'
    || '/?(\.\w+)?(\?|$)'
    || '|[?&;_-](start|end|cal|event)?(date|day|week|month|year)=|=\d{4}-\d\d(-\d\d)?(&|$)'
    || '|[ck]alend[ae]r.*\d'
);

CREATE OR REPLACE TEMP MACRO most_repeats(url) AS
regexp_extract_all(web.path_of(url), '[^/?&;]+').list_aggregate('histogram').map_values().list_max();

-- The true depths of the pages to which a shorter way was found after they were fetched.
CREATE OR REPLACE TEMP VIEW corrected_depths AS
SELECT url, reach.depth
FROM stored.reached AS reach
JOIN stored.latest USING (url)
WHERE reach.depth <> latest.depth;
