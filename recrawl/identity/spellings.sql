-- What URLs that may name one page have in common.
-- Variables: tracking_parameters, session_parameters, views.

CREATE TEMP MACRO tracker() AS
'(?:' || getvariable('tracking_parameters') || '=[^&?]*|'
    || getvariable('session_parameters') || '=[\w,-]{16,}[^&?]*)';

-- With a & before each parameter, one pattern finds the first as well as the others.
CREATE TEMP MACRO without_parameters(url, pattern) AS
url.regexp_replace('\?', '?&').regexp_replace(pattern, '', 'g')
    .regexp_replace('\?&+', '?').regexp_replace('\?$', '');

CREATE TEMP MACRO untracked(url) AS without_parameters(url, '[&;]' || tracker());

CREATE TEMP MACRO plain_query(url) AS
url[strpos(url, '?') + 1:].string_split('&')
    .list_filter(lambda part: part <> '' AND NOT regexp_full_match(part, tracker()))
    .list_sort().array_to_string('&');

CREATE TEMP MACRO without_session(path) AS
if(contains(path, ';'), regexp_replace(path, ';' || tracker(), ''), path);

-- The *key* that all spellings of a URL share: https://www.a.example./d/index.php?utm_id=1 has the
-- key a.example/d.
CREATE TEMP MACRO key_of(url) AS without_session(split_part(url, '?', 1))
    .regexp_replace('^https?://(?:www\d?\.)?', '')
    .regexp_replace('^([^/:]*)\.([/:])', '\1\2')
    .regexp_replace('(?i)/(?:(?:index|default)\.(?:s?html?|php\d?|aspx?|jsp|cfm|cgi))?$', '')
    || coalesce(if(contains(url, '?'), rtrim('?' || plain_query(url), '?'), NULL), '');

-- URLs with one key have one rough key too, which takes a fraction of the time.
CREATE TEMP MACRO rough_key(url) AS hash(
    lower(url).split_part('?', 1).split_part(';', 1)
        .regexp_replace('^https?://(?:www\d?\.)?', '')
        .split_part('/index.', 1).split_part('/default.', 1).replace('/', '').replace('.', '')
);

-- A key's *place* is all but its query, its *site* is the host, and its *rest* all after the host.
CREATE TEMP MACRO place_of(key) AS split_part(key, '?', 1);

CREATE TEMP MACRO site_of(key) AS place_of(key).split_part('/', 1);

CREATE TEMP MACRO rest_of(key) AS regexp_replace(key, '^[^/?]*', '');

CREATE TEMP MACRO is_home(key) AS regexp_matches(
    key, '(?i)^[^/?]*(/[a-z]{2}([-_][a-z]{2})?)?(/(home|start|main|welcome)(\.\w+)?)?$'
);

-- The key of the page, if this is the key of its view for print or for phones.
CREATE TEMP MACRO without_view(key) AS key
    .regexp_replace('^(m|' || getvariable('views') || ')\.', '')
    .regexp_replace('/' || getvariable('views') || '(?:\.html?)?(/|\?|$)', '\1')
    .regexp_replace('\.' || getvariable('views') || '(\.html?|$)', '\1')
    .without_parameters(
        '&(' || getvariable('views') || '(=(1|y|yes|true|on)?)?|'
        || '(?i:view|output\w*|format|mode|action|layout|template|display|version)='
        || getvariable('views') || ')\b'
    );
