-- The values of cells, and what is wrong with those that have none. Variable: formula_starts.
-- makes: is_blank, as_id, id_problem, as_name, name_problem, as_label, as_text, as_weight,
-- makes: is_plain_number, is_plain_url, is_plain_text

-- Nearly all cells pass one of these quick tests, and then need none of the others.
CREATE TEMP MACRO is_plain_number(cell) AS strlen(cell) <= 9 AND try_cast(cell AS UINTEGER)::TEXT = cell;

CREATE TEMP MACRO is_plain_text(cell) AS strlen(cell) <= 8192 AND regexp_full_match(cell, '\w[!-~]*');

CREATE TEMP MACRO is_plain_url(cell) AS
(starts_with(cell, 'https://') OR starts_with(cell, 'http://')) AND is_plain_text(cell);

-- `trim` is slow, and the first character nearly always tells.
CREATE TEMP MACRO is_blank(cell) AS
CASE WHEN ord(cell) BETWEEN 33 AND 126 THEN false ELSE coalesce(trim(replace(cell, chr(9), '')), '') = '' END;

-- Spaces, invisible padding, and one pair of enclosing quotes or angle brackets are no part of it.
CREATE TEMP MACRO as_name(cell) AS CASE
    WHEN is_plain_text(cell) THEN cell
    ELSE regexp_replace(cell, '^[\pZ\s\x{200b}\x{feff}]+|[\pZ\s\x{200b}\x{feff}\x1a]+$', '', 'g')
        .regexp_replace('^(?:"(.*)"|''(.*)''|<(.*)>|“(.*)”)$', '\1\2\3\4')
END;

CREATE TEMP MACRO name_problem(cell) AS CASE
    WHEN regexp_matches(as_name(cell), '[\x00-\x1f\x7f\x{fffd}]')
        THEN 'it holds a control code, or needs another --list-encoding'
    WHEN strlen(cell) > 8192 THEN 'a URL or a name has at most 8,192 bytes'
END;

-- Undoes what an export does for spreadsheets.
CREATE TEMP MACRO as_text(cell) AS if(cell[1] = '''' AND cell[2] IN getvariable('formula_starts'), cell[2:], cell);

CREATE TEMP MACRO as_label(cell) AS as_name(as_text(cell));

CREATE TEMP MACRO as_weight(cell) AS
CASE WHEN is_blank(cell) THEN 1 WHEN try_cast(cell AS DOUBLE) BETWEEN 1e-300 AND 1e300 THEN try_cast(cell AS DOUBLE) END;

-- NumPy and spreadsheets write whole numbers as 7.0 or 7e+00.
CREATE TEMP MACRO as_number(cell) AS
try_cast(regexp_extract(as_name(cell), '^[+-]?[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?$') AS DOUBLE);

CREATE TEMP MACRO as_id(cell) AS coalesce(try_cast(cell AS INTEGER), try_cast(as_number(cell) AS INTEGER));

CREATE TEMP MACRO id_problem(cell) AS CASE
    WHEN is_plain_number(cell) THEN NULL
    WHEN NOT coalesce(as_number(cell) >= 0 AND as_number(cell) = floor(as_number(cell)), false)
        THEN concat('''', cell[:80], ''' is no ID. A file has integers from 0, URLs or names, unmixed')
    WHEN regexp_full_match(as_name(cell), '[1-9]\d{0,2}\.000|\d\.\d{1,5}E\+(0[6-9]|[1-9]\d)')
        THEN '''' || cell || ''' may have lost digits in a spreadsheet. Save it as plain digits'
    WHEN as_number(cell) > 2147483646 THEN 'IDs go up to 2,147,483,646. Number the nodes from 0'
END;
