"""Guesses which files hold secrets, so that they stay off a shared screen until they are asked for."""

import re

from shellguard.analysis.secrets import MASK, NAME_HINTS, TOKEN_SHAPES, mask

_NAMES = re.compile(
    r"""(?xi)
    /\.env(rc|[._-][^/]*)?$ | \.(env|pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|tfvars|tfstate|ovpn)(\.[a-z]+|~)?$
    | /[._]?(netrc|npmrc|pypirc|pgpass|htpasswd|my\.cnf|s3cfg|vault-token|dev\.vars|kubeconfig|shadow)$
    | /id_(rsa|dsa|ecdsa|ed25519)[^/.]*$ | /\.(ssh|gnupg|aws|kube|docker|secrets)/
    | [/._-](secrets?|credentials?|passwords?|tokens?)([._-][^/]*)?$
    """
)
_HARMLESS = re.compile(r"(?i)\.(example|sample|template|pub|md|py|[cm]?[jt]sx?|go|rs|rb|java|c|h|cpp|css|html)$")
_PRIVATE_KEY, _URL_PASSWORD = r"PRIVATE KEY( BLOCK)?-----", r"://[^\s/:@]{0,64}:[^\s/@$]{1,128}@"
_XML_PASSWORD = r"<[Pp]assword>[^<$\s]+</"
_CONTENTS = re.compile(rf"{_PRIVATE_KEY}|{_URL_PASSWORD}|{_XML_PASSWORD}|\b({'|'.join(TOKEN_SHAPES.values())})")
_HINTS = re.compile("|".join(NAME_HINTS), re.IGNORECASE)


def looks_secret(name: str, text: str) -> bool:
    """`text` is what would be shown of the file."""
    is_harmless = bool(_HARMLESS.search(name))
    if (_NAMES.search("/" + name) and not is_harmless) or _CONTENTS.search(text):
        return True
    masked = (hidden for line in text.splitlines() if _HINTS.search(line) and (hidden := mask(line)) != line)
    # In code and prose, a value without quotes is the name of something else.
    return any(not is_harmless or f'"{MASK}"' in line or f"'{MASK}'" in line for line in masked)
