"""Format 1 did not record whether an effect may lose data. Its reasons tell, since their wording is fixed for good."""

import re

_LOSS = r"""(?ix)(?<![a-z])(?: (?:delete|destroy|drop|remove|purge|prune|flush|reset|truncate|wipe|erase|terminate)s?
    | rm | uninstall | update | overwrite | crontab | apply(?=\ changes\ infrastructure)
    | (?:PUT|PATCH)(?=\ to\ ) )(?![a-z])"""
_ADDITION = r"(?:INSERT|CREATE|GRANT|insert|create)"


def was_destructive(kind: str, reason: str) -> bool:
    if kind == "database":
        return not re.match(_ADDITION, reason)
    return bool(re.search(_LOSS, reason)) and not reason.endswith("the installed packages")
