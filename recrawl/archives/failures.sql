-- Whether a crawl would have asked again after such a capture.
-- makes: is_passing_failure

CREATE TEMP MACRO is_passing_failure(url, outcome, detail, status, target) AS
(outcome = 'unreachable' OR detail IN ('truncated', 'bad_response') OR status = 206 OR target = url) IS TRUE;
