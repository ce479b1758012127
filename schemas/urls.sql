-- The parts of a canonical URL, as recrawl/web/urls.py has them in Python. A test holds the two alike.
-- A canonical URL is ASCII, and its first slash after the eighth character ends its origin.

CREATE SCHEMA web;

CREATE MACRO web.scheme_of(url) AS split_part(url, ':', 1);

-- To extract a group takes four times as long as the splits.
CREATE MACRO web.host_of(url) AS CASE
    WHEN regexp_matches(url, '^https?://\w') THEN string_split(string_split(url, '/')[3], ':')[1]
    ELSE regexp_extract(url, '^[a-z]+://(\[.*?\]|[^/:]+)', 1)
END;

CREATE MACRO web.origin_of(url) AS substring(url, 1, strpos(substring(url, 9), '/') + 7);

-- The path includes the query.
CREATE MACRO web.path_of(url) AS substring(url, strpos(substring(url, 9), '/') + 8);

-- The first `depth` folders of the path, such as /a/b/. The URL need not be canonical.
CREATE MACRO web.folder_of(url, depth) AS coalesce(
    nullif(regexp_extract(url, '^[^/]*//[^/?#]*(/(?:[^/?#]*/){0,' || depth || '})', 1), ''), '/'
);

-- The path in lower case, with a slash after each of its segments and parameters.
CREATE MACRO web.segments_of(url) AS
rtrim(replace(replace(replace(lower(web.path_of(url)), '%40', '@'), '?', '/'), '&', '/'), '/') || '/';

-- The URL without a closing slash or index file.
CREATE MACRO web.without_index(url) AS
regexp_replace(url, '(?i)/(?:(?:index|default)\.(?:s?html?|php\d?|aspx?|jsp|cfm|cgi))?$', '');

-- The extension of the file's name, in lower case, if it has three or four letters.
CREATE MACRO web.extension_of(url) AS
lower(regexp_extract(url, '//[^/]+/[^?]*\.(\w{3,4})(\?|$)', 1));

-- Whether it is the URL that a check has made up, by any seed.
CREATE MACRO web.is_made_up(url) AS
if(contains(url, '-check-'), regexp_matches(url, '^[^/]+//[^/]+/[\w.-]+-check-\d{6,}$'), false);

-- www.a.example becomes example.a.www, so that the hosts of one domain sort together.
CREATE MACRO web.reversed(host) AS array_to_string(list_reverse(string_split(host, '.')), '.');

-- The order of the nodes. It takes the host as well, which callers have at hand. Chr(1) sorts before
-- every character of a URL, so the joined key sorts as its parts would.
CREATE MACRO web.sort_key(url, host) AS concat_ws(
    chr(1),
    web.reversed(host),
    web.path_of(url),
    web.scheme_of(url),
    -- The default port is not written, and sorts by its number all the same.
    lpad(
        coalesce(
            nullif(substr(split_part(url, '/', 3), strlen(host) + 2), ''),
            if(web.scheme_of(url) = 'http', '80', '443')
        ),
        5,
        '0'
    )
);
