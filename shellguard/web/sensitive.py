"""Guesses which files hold secrets, so that they stay off a shared screen until they are asked for."""

import re

from shellguard.analysis.secrets import TOKEN_SHAPES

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
_CONTENTS = re.compile(rf"{_PRIVATE_KEY}|{_URL_PASSWORD}|\b({'|'.join(TOKEN_SHAPES.values())})")


def looks_secret(name: str, text: str) -> bool:
    """`text` is what would be shown of the file."""
    return bool(_NAMES.search("/" + name) and not _HARMLESS.search(name)) or bool(_CONTENTS.search(text))
