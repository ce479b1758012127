"""How much evidence the rules need. Each is a variable of the SQL scripts."""

THRESHOLDS = {
    "crowd": 3,  # So many URLs with one answer are no coincidence.
    "other_domains": 2,  # A page that so many other domains show is a parking page.
    "models": 8,  # So many pages of a group stand for all of it in a comparison.
    "restless_share": 0.75,  # A site is restless if this share of its copies differ a little.
    "own_words": 2.5,  # A real site differs so many times more from others than from itself.
    "advertised_words": 26,  # Advertisements change at most so many words.
    "note": 12,  # A breadcrumb, or a note such as "Redirected from", changes at most so many.
    "nearly_equal": 2,  # Counts of links or words that differ by so little count as equal.
    "brief_text": 1000,  # A page with at most so many characters is no article.
    "short_text": 600,  # One with so few has room for a form and little else.
    "line": 300,  # One with so few has a notice or an app's frame, and nothing else.
    "template_text": 1500,  # One with more is a real site's, however many domains show it.
    "large_page": 1000,  # From so many bytes on, an equal size is evidence.
    "one_crawl": 30 * 86400,  # Captures within so many seconds show the web at one time.
}
