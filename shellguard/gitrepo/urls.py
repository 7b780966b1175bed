"""The URLs of remotes."""

import re

# Hands the URL that a command gives, with its password, to whoever saves that remote.
URL_VARIABLE = "SHELLGUARD_PUSH_URL"


def without_login(url: str) -> str:
    """Over HTTP even the user's name may be a token."""
    return re.sub(r"^(\w+://[^/:@]*):[^/]*@", r"\1@", re.sub(r"(?i)^(https?://)[^/]*@", r"\1", url))


def is_path(url: str) -> bool:
    return ":" not in url.partition("/")[0]


def is_on_this_machine(url: str) -> bool:
    return is_path(url) or bool(re.match(r"file://|(git|http)://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?/", url))
