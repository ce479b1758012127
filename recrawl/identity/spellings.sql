-- What URLs that may name one page have in common.
-- makes: without_parameters, untracked, before, stem_of_url, key_of, stem_of, site_of, rest_of, is_home,
-- makes: without_view, loose_key, decoded, unwrapped

CREATE OR REPLACE TEMP MACRO tracker() AS
'(?:' || getvariable('tracking_parameters') || '=[^&?]*|'
    || getvariable('session_parameters') || '=[\w,-]{16,}[^&?]*|'
    || '(?:C=[NMSD](?:;O=[AD])?|O=[AD])\b)';  -- The last two sort a server's listing of a folder.

-- With a & before each parameter, one pattern finds the first as well as the others.
CREATE OR REPLACE TEMP MACRO without_parameters(url, pattern) AS
url.regexp_replace('\?', '?&').regexp_replace(pattern, '', 'g')
    .regexp_replace('\?&+', '?').regexp_replace('\?$', '');

CREATE OR REPLACE TEMP MACRO untracked(url) AS without_parameters(url, '[&;]' || tracker());

-- split_part is a macro that repeats its argument, which a chain of them would do many times over.
CREATE OR REPLACE TEMP MACRO before(text, separator) AS string_split(text, separator)[1];

CREATE OR REPLACE TEMP MACRO decoded(text) AS coalesce(try(url_decode(text)), text);

-- The target of a link that goes through a redirector such as Safe Links.
CREATE OR REPLACE TEMP MACRO unwrapped(url) AS CASE
    WHEN NOT contains(url, '=http') THEN url
    WHEN NOT regexp_matches(url, '^[^/]*//[^/]*' || getvariable('wrappers') || '\?') THEN url
    ELSE regexp_extract(url, '[?&](?:q|u|url|to|z)=(http[^&]*)', 1)
        .regexp_replace('%(20|[89A-F])', '%25\1', 'g').decoded().before('#')
END;

CREATE OR REPLACE TEMP MACRO plain_query(url) AS
substring(url, strpos(url, '?') + 1).string_split('&')
    .list_filter(lambda part: part <> '' AND NOT regexp_full_match(part, tracker()))
    .list_sort().list_aggregate('string_agg', '&');

-- A URL's *stem* is its host and path, without `www.`, a closing dot or slash, a session ID and an
-- index file. Few URLs need the slow way, and a rare letter tells that soonest.
CREATE OR REPLACE TEMP MACRO stem_of_url(url) AS regexp_replace(
    CASE
        WHEN contains(url, ';') OR contains(url, './') OR contains(url, '.:')
            OR contains(url, 'x.') OR contains(url, 'fault.') OR contains(url, 'X.') OR contains(url, 'FAULT.')
        THEN web.without_index(
            before(url, '?').regexp_replace(';' || tracker(), '').regexp_replace('^([^/]*//[^/:]*)\.([/:])', '\1\2')
        )
        ELSE before(url || '?', '/?').before('?')
    END,
    '^https?://(?:www\d?\.)?',
    ''
);

-- The *key* that all spellings of a URL share: https://www.a.example./d/index.php?utm_id=1&n=2 has
-- the key a.example/d?n=2.
CREATE OR REPLACE TEMP MACRO key_of(url) AS
stem_of_url(url) || coalesce('?' || if(contains(url, '?'), plain_query(url), NULL), '');

-- A key's *site* is its host, and its *rest* is all after the host.
CREATE OR REPLACE TEMP MACRO stem_of(key) AS before(key, '?');

CREATE OR REPLACE TEMP MACRO site_of(key) AS stem_of(key).before('/');

CREATE OR REPLACE TEMP MACRO rest_of(key) AS substring(key, strlen(site_of(key)) + 1);

CREATE OR REPLACE TEMP MACRO is_home(key) AS regexp_matches(
    key, '(?i)^[^/?]*(/[a-z]{2}([-_][a-z]{2})?)?(/(home|start|main|welcome)(\.\w+)?)?$'
);

-- Some servers also ignore a path's case, its extension and any query.
CREATE OR REPLACE TEMP MACRO loose_key(key) AS lower(stem_of(key)).regexp_replace('\.(s?html?|php|aspx?)$', '');

-- The key of the page, if this is the key of its view for print or for phones.
CREATE OR REPLACE TEMP MACRO without_view(key) AS key
    .regexp_replace('^([^/.]+\.)??' || getvariable('views') || '\.', '\1')
    .regexp_replace('/' || getvariable('views') || '(?:\.html?)?(/|\?|$)', '\1')
    .regexp_replace('\.' || getvariable('views') || '(\.html?|$)', '\1')
    .without_parameters(
        '&(' || getvariable('views') || '(=(1|y|yes|true|on)?)?|'
        || '(?i:view|output\w*|format|mode|action|layout|template|display|version)='
        || getvariable('views') || ')\b'
    );
