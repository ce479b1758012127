"""botocore finds the credentials and signs a URL, which is then requested like any other."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.extras import from_extra

WILDCARD = re.compile(r"[*?[]")
_IN_REGEX = {
    r"\*\*/": "(.*/)?",
    r"\*": "[^/]*",
    r"\?": "[^/]",
    r"\[!": "[^",
    r"\[": "[",
    r"\]": "]",
}


def signed(url: str, listing: Mapping[str, object], region: str | None) -> str:
    """The URL of an object, or of a `listing` of its bucket. It is a secret."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    action, asked = ("list_objects_v2", listing) if listing else ("get_object", {"Key": key})
    try:
        return str(_client(region).generate_presigned_url(action, {"Bucket": bucket, **asked}))
    except RecrawlError:
        raise
    except Exception as error:  # Each source of credentials has errors of its own type.
        raise RecrawlError(f"{url} cannot be asked for: {error}") from None


def matcher(pattern: str) -> re.Pattern[str]:
    """As on a disk, * stays within a folder, and a folder stands for all that is in it."""
    text = re.escape(pattern.rstrip("/")).replace(r"\-", "-")
    for wildcard, meaning in _IN_REGEX.items():
        text = text.replace(wildcard, meaning)
    return re.compile(f"{text}(/.*)?")


@cache
def _client(region: str | None) -> Any:
    session = from_extra("s3", "botocore.session").get_session()
    version = "s3v4" if session.get_credentials() else from_extra("s3", "botocore").UNSIGNED
    config = from_extra("s3", "botocore.config").Config(signature_version=version)
    return session.create_client("s3", region, config=config)
