"""Spellings that sh, zsh or fish read differently from bash. Differences of meaning are noted where they arise."""

import re

# Quotes, with whatever follows an unclosed one.
_QUOTES = r"""(?s)\\.|'[^']*+'?|"(?:[^\\"]++|\\.)*+"?"""
# For each shell: what differs outside quotes, and what differs inside double quotes too.
_DIFFERENT = {
    "sh": (r"\$['\"]|\[\^", r"\$\["),
    "zsh": (
        r"\*\*|\^|(?<![$])#|(?:^|\s)=[^\s=~]|=\(|[>&]!|&\||>>\||<[0-9]*+-[0-9]*+>|[^\s=:]~|[*?+@!]\(|\{[^{}\s]*+\.\.",
        r"\$\w++(?:\[|:[A-Za-z&])|\$[=~^+]|\$#\w|![!$\w]",
    ),
    "fish": (r"[(){}\[\]?^%]|\*\*|<<|\w&\w|>\||\$['\"]", r"`|\$(?:[^A-Za-z_]|\w++\[|\w*PATH)"),
}
# zsh's ways to write in spite of `noclobber`.
_CLOBBERING = r"(&>>?|>>?&)[!|]|>>[!|]|>!"


def respelled(text: str, dialect: str) -> str:
    """With zsh's own redirections as bash has them. The shell opens those files itself, so nothing else sees them."""

    def in_bash(found: re.Match[str]) -> str:
        if found[0][0] not in "&>":
            return found[0]
        return "&" * bool(found[1]) + ">" * found[0].count(">") + " "

    return re.sub(f"{_QUOTES}|{_CLOBBERING}", in_bash, text) if dialect == "zsh" else text


def difference(text: str, dialect: str) -> str | None:
    unquoted, interpolated = _DIFFERENT[dialect]
    if dialect == "fish" and re.search(r"\\[^ \n]", text):
        return "a backslash"
    bare = re.sub(_QUOTES, lambda quote: quote[0][0] * 2, text)
    live = re.sub(_QUOTES, lambda quote: quote[0] if quote[0][0] == '"' else "''", text)
    found = re.search(unquoted, bare) or re.search(interpolated, live)
    return found[0].strip()[:40] if found else None
