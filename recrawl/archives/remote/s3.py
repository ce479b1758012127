"""botocore finds the credentials and signs a URL, which is then requested like any other."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.extras import from_extra

WILDCARD = re.compile(r"[*?[]")


def signed(url: str, listing: Mapping[str, object], region: str | None) -> str:
    """The URL of an object, or of a `listing` of its bucket. It is a secret."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    action, asked = ("list_objects_v2", listing) if listing else ("get_object", {"Key": key})
    try:
        return str(_client(region).generate_presigned_url(action, {"Bucket": bucket, **asked}))
    except RecrawlError:
        raise
    except Exception as error:  # Each source of credentials has errors of its own type.
        raise RecrawlError(
            f"{url} cannot be asked for: {re.sub('//.*@', '//', str(error))}"
        ) from None


def matches(names: list[str], patterns: list[str]) -> bool:
    """Both are split at slashes. As on a disk, a folder stands for all that is in it."""
    if patterns[:1] == ["**"]:
        return any(matches(names[start:], patterns[1:]) for start in range(len(names)))
    if not (names and patterns):
        return not patterns
    return fnmatchcase(names[0], patterns[0]) and matches(names[1:], patterns[1:])


@cache
def _client(region: str | None) -> Any:
    session = from_extra("s3", "botocore.session").get_session()
    version = "s3v4" if session.get_credentials() else from_extra("s3", "botocore").UNSIGNED
    config = from_extra("s3", "botocore.config").Config(signature_version=version)
    return session.create_client("s3", region, config=config)
