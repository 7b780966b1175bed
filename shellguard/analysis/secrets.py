"""Hides passwords and tokens in a command line or a reason before it is stored or shown.

Each finder yields the spans of one form of secret. A finder runs only when the text holds one of its hints, so an
ordinary command compiles no pattern. Every pattern is anchored or possessive, which keeps the time linear.
"""

import re
from collections.abc import Callable, Iterator, Mapping

MASK = "***"
Span = tuple[int, int]

# How deep to look into quoted commands, as in `ssh host "bash -c 'mysql -pX'"`.
MAX_QUOTING = 4

SECRET_ENDINGS = ("password", "passwd", "passphrase", "secret", "token", "apikey", "sshpass", "secret_key_base")
SECRET_LAST_WORDS = frozenset({"pass", "pwd", "pw", "auth", "pat", "creds", "credential", "credentials"})
SECRET_KEYS = ("api", "access", "secret", "private", "account", "master", "signing", "encryption", "license", "auth")
PLAIN_KEYS = ("public", "pub", "primary", "foreign", "sort", "cache", "partition", "object", "s3", "gpg", "ssh", "host")
PLAIN_FIRST_WORDS = frozenset({"no", "ask", "skip", "use", "with", "max", "min", "num", "is", "has", "next", "page"})
PLAIN_VALUES = frozenset({"", "true", "false", "none", "null", "yes", "no", "on", "off", "-", MASK})

# A program, or a program and its subcommand, with the flags that take a password. A flag ending in `+` takes it only
# when attached (`mysql -p shop` names a database), and one ending in `:` takes `user:password`.
PASSWORD_FLAGS = {
    name: flags.split()
    for names, flags in {
        "mysql,mysqldump,mysqladmin,mysqlimport,mysqlcheck,mysqlshow,mysqlpump,mysqlsh,mysqlbinlog": "-p+",
        "mariadb,mariadb-dump,mariadb-admin,7z,7za,7zz,rar,unrar": "-p+",
        "mongo,mongosh,mongodump,mongorestore,mongoexport,mongoimport,cqlsh,cypher-shell,mycli,rabbitmqadmin": "-p",
        "sshpass,docker login,podman login,nerdctl login,buildah login,skopeo login,registry login": "-p",
        "az login,oc login,cf login,twine upload,poetry publish,uv publish,useradd,usermod": "-p",
        "redis-cli,valkey-cli,keydb-cli": "-a auth AUTH",
        "sqlcmd,bcp,zip,unzip,mosquitto_pub,mosquitto_sub,ipmitool": "-P",
        "ldapsearch,ldapadd,ldapmodify,ldapdelete": "-w",
        "curl": "-u: --user: -U: --proxy-user: -b --cookie --oauth2-bearer",
        "http,https,xh,xhs": "-a:",
        "openssl": "-k -passin -passout",
        "keytool": "-storepass -keypass",
        "vercel,doctl": "-t",
        "secret set": "-b --body",
        "nuget push": "-k",
    }.items()
    for name in names.split(",")
}
PROGRAM_HINTS = (
    *("mysql", "mariadb", "7z", "rar ", "mongo", "cqlsh", "cypher", "mycli", "rabbitmq", "login", "twine", "publish"),
    *("useradd", "usermod", "-cli", "sqlcmd", "bcp ", "zip ", "mosquitto", "ipmitool", "ldap", "curl", "http ", "xh"),
    *("https ", "openssl", "vercel", "doctl", "nuget"),
)
NAME_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "_pat", "cookie")

VALUE = r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\"[^"\\]*+\\"|(?:\\[^"\n]|[^\s;&|<>()'"`\\])++)"""
WORD = r"""(?s)(?:'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\[^\n]|[^\s;&|()<>'"`\\])++|(?<!\\)\n|[;&|]"""
REFERENCE = r"\$\w+|\$\{\w+\}|\$\{\{.*|\$(\(.*)?|`.*|\{\{.*|<\w+>|(\.\.?|~)/.*|%s"
TOKEN_SHAPES = {
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"(?:gh[pousr]|github_pat)_\w{20,}+",
    ("glpat-", "xox", "xapp-", "pypi-age"): r"(?:glpat-|xox[abeprs]-|xapp-|pypi-AgE)[\w-]{16,}+",
    ("akia", "asia"): r"A[KS]IA[A-Z0-9]{16}\b",
    ("aiza", "ya29.", "hvs."): r"(?:AIza|ya29\.|hvs\.)[\w-]{24,}+",
    ("sk-",): r"sk-(?:(?:ant|proj|or|svcacct)-[\w-]{20,}+|[A-Za-z0-9]{20,}+)",
    ("k_live_", "k_test_", "whsec_"): r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+",
    ("npm_", "hf_", "dop_v1_", "shpat_", "gsk_"): r"(?:npm|hf|dop_v1|shpat|gsk)_[A-Za-z0-9]{30,}+",
    ("dckr_pat_", "age-secret-key-"): r"(?:dckr_pat_|AGE-SECRET-KEY-)[\w-]{20,}+",
    ("sg.",): r"SG\.[\w-]{16,}+\.[\w-]{16,}+",
    ("eyj",): r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+",
}


def mask(text: str, env: Mapping[str, str] = {}) -> str:
    """`text` with each secret replaced by `***`. References such as `$TOKEN` stay, since they give nothing away."""
    lowered = text.lower()
    spans = list(_environment_values(text, env))
    for hints, finder in FINDERS:
        if any(map(lowered.__contains__, hints)):
            spans += finder(text)
    for hints, shape in TOKEN_SHAPES.items():
        if any(map(lowered.__contains__, hints)):
            spans += (match.span() for match in re.finditer(rf"(?<![\w-]){shape}", text))

    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def is_secret_name(name: str) -> bool:
    """Whether a variable, flag, header or field of this name holds a secret, and not merely where one is kept."""
    plain = name.lower().replace("-", "_").replace(".", "_").rstrip("0123456789").strip("_")
    words = plain.split("_")
    if name in ("PWD", "OLDPWD") or (len(words) > 1 and words[0] in PLAIN_FIRST_WORDS):
        return False
    if plain.endswith(SECRET_ENDINGS) or words[-1] in SECRET_LAST_WORDS:
        return True
    if words[-1] in ("prod", "production", "staging", "dev", "test", "old", "new", "value", "string"):
        return len(words) > 1 and words[-2].endswith(SECRET_ENDINGS)
    qualifier = plain.removesuffix("key").rstrip("_")
    if qualifier == plain:
        return False
    return qualifier.endswith(SECRET_KEYS) or (name.endswith("_KEY") and not qualifier.endswith(PLAIN_KEYS))


def _literal(text: str, start: int, end: int) -> Iterator[Span]:
    """The span inside its quotes, unless it is plainly no secret."""
    for quote in ("'", '"', '\\"'):
        if end - start >= 2 * len(quote) and text.startswith(quote, start) and text.endswith(quote, start, end):
            start, end = start + len(quote), end - len(quote)
            break
    value = text[start:end]
    if value.lower() not in PLAIN_VALUES and not re.fullmatch(REFERENCE, value):
        yield start, end


def _environment_values(text: str, env: Mapping[str, str]) -> Iterator[Span]:
    for name, value in env.items():
        # A short value or a common word, such as the password `postgres`, would hide innocent text.
        common = len(value) < 6 or (len(value) < 12 and value.isalpha() and value.islower())
        if not common and value in text and is_secret_name(name) and not value.startswith(("/", "~/", "./")):
            start = text.find(value)
            while start >= 0:
                yield start, start + len(value)
                start = text.find(value, start + len(value))


def _urls(text: str) -> Iterator[Span]:
    for match in re.finditer(r"""://([^\s/:@'"]*+)(?::([^\s/'"]+))?@""", text):
        if match[2]:
            yield from _literal(text, *match.span(2))
        elif len(match[1]) >= 20:
            yield from _literal(text, *match.span(1))
    for match in re.finditer(r"""(?i)[?&](?:key|sig|jwt|(?:x-amz-|x-goog-)?signature)=([^\s&#;'"]++)""", text):
        yield from _literal(text, *match.span(1))
    webhook = r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)([\w/:-]++)"
    yield from (match.span(1) for match in re.finditer(webhook, text))


def _assignments(text: str) -> Iterator[Span]:
    """`NAME=value`, `"name": "value"`, and the lines of YAML and INI files."""
    value_at = re.compile(VALUE).match
    rest_of_line = re.compile(r"(?m)[^\s()\[\]{},]++\r?$").match
    done = 0
    for match in re.finditer(r"""(?<![\w.-])([\w.-]++)(\\?["'])?(:?=(?!=)|[ \t]*+[=:](?![=:])[ \t]*+)""", text):
        name, quote, sign = match.groups()
        if match.start() < done or not is_secret_name(name) or text.endswith("alias ", 0, match.start()):
            continue
        if not (value := value_at(text, match.end())):
            continue
        start, end = value.span()
        before = text[match.start() - 1 : match.start()]
        if text[start] in "'\"\\":
            # In `grep "token=" a "b"` the quote closes a word.
            if not quote and before == text[start]:
                continue
        elif sign != "=":
            indent = text[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
            if indent.strip(" -" if ":" in sign else "") or not rest_of_line(text, start):
                continue
        elif before in ("'", '"') and not quote and text[match.start() - 2 : match.start() - 1] == " ":
            # The whole word is quoted, so the value may hold spaces.
            closing = re.compile(rf"[^{before}\n&;]{{0,200}}+(?={before})").match(text, start)
            end = closing.end() if closing else end
        done = end
        yield from _literal(text, start, end)


def _headers(text: str) -> Iterator[Span]:
    credentials = r"""(?i)\bauthorization\\?["']?:[ \t]*+(?:\\?["'](?=\w))?(?:[a-z]++ (?=[^\s'"-]))?([^\s'"\\]++)"""
    for pattern in (credentials, r"""(?i)["']cookie:[ \t]*+([^'"\n]++)""", r"\bBearer ([\w.~+/=-]{16,}+)"):
        for match in re.finditer(pattern, text):
            yield from _literal(text, *match.span(1))
    for match in re.finditer(
        r"""(?:(?:-H|--header)[ =]?["']?|["' ](?=[Xx]-))([\w-]{1,60}+):[ \t]*+([^\s'"]++)""", text
    ):
        if is_secret_name(match[1]):
            yield from _literal(text, *match.span(2))


def _sql(text: str) -> Iterator[Span]:
    if not re.search(r"(?i)\b(?:create|alter|set|grant)\s", text):
        return
    keyword = r"(?<![\w'\"-])(?:password(?: ?[=(])?|identified(?: with \w++)? (?:by|as))\s*+"
    # The quote may itself be quoted for the shell: \', '\'' or '"'"'.
    quoted = r"""(?:'\\''|'"'"'|\\?'|\\")((?:[^'"\\\s]|''(?=\w))(?:[^'"\\\n]|''(?=\w))*+)(?=\\?['"])"""
    for pattern in (keyword + quoted, r'identified by "([^"\n]++)"'):
        for match in re.finditer("(?i)" + pattern, text):
            yield from _literal(text, *match.span(1))


def _private_keys(text: str) -> Iterator[Span]:
    for match in re.finditer(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----\s*+((?:[^-'\"]|-(?!----))++)", text):
        yield match.start(1), match.start(1) + len(match[1].rstrip())


def _arguments(text: str, depth: int = 0) -> Iterator[Span]:
    """Secrets that are known by the words before them."""
    flags: list[str] = []
    earlier = previous = ""
    for match in re.finditer(WORD, text):
        word, (start, end) = match[0], match.span()
        if word in ";&|\n":
            flags, earlier, previous = [], "", ""
            continue
        program = word.rpartition("/")[2]
        if (offset := _password_offset(flags, earlier, previous, word)) is not None:
            yield from _literal(text, start + offset, end - _unpaired_quote(word[offset:]))
            # The words after sshpass's password are another program's.
            flags = [] if earlier.endswith("sshpass") else flags
        elif known := PASSWORD_FLAGS.get(program) or PASSWORD_FLAGS.get(f"{previous} {word}"):
            flags = known
        elif program in ("ssh", "scp", "sftp", "rsync"):
            flags = []
        elif " " in word and depth < MAX_QUOTING:
            inside = next(re.finditer(r"""['"]|$""", word)).end()
            inner = word[inside:].removesuffix(word[inside - 1])
            yield from ((start + inside + a, start + inside + b) for a, b in _arguments(inner, depth + 1))
        earlier, previous = previous, program if word.startswith("/") else word


def _unpaired_quote(value: str) -> bool:
    return value.endswith(("'", '"')) and value.count(value[-1]) == 1


def _password_offset(flags: list[str], earlier: str, previous: str, word: str) -> int | None:
    """Where in `word` a password starts, if one does."""
    for flag in flags:
        name = flag.rstrip("+:")
        short = len(name) == 2
        if flag.endswith(":"):
            # curl's flags come in bundles, as in `-fsSu`.
            bundled = short and previous[:1] == "-" and previous[1:].isalpha() and previous.endswith(name[1])
            if (previous == name or bundled or word.startswith(name if short else name + "=")) and ":" in word:
                return word.index(":") + 1
        elif previous == name and not flag.endswith("+") and not word.startswith("-"):
            return 0
        elif word != name and word.startswith(name if short else name + "="):
            return len(name) + (not short)
    return 0 if not word.startswith(("-", "<")) and _announces_secret(earlier, previous) else None


def _announces_secret(earlier: str, previous: str) -> bool:
    """Whether the word after these two is a secret, whatever the program."""
    if not any(map(previous.lower().__contains__, NAME_HINTS)) or "=" in previous:
        return False
    if previous.startswith("--"):
        # These name a secret or a mechanism more often than they hold one.
        return is_secret_name(previous) and previous not in ("--secret", "--auth")
    setting = previous.rpartition(":")[2]
    return earlier == "set" and setting != "secret" and is_secret_name(setting)


FINDERS: tuple[tuple[tuple[str, ...], Callable[[str], Iterator[Span]]], ...] = (
    (("://",), _urls),
    (NAME_HINTS, _assignments),
    (("auth", "cookie:", "bearer ", "key:", "token:", "secret:", "password:"), _headers),
    (("password", "identified "), _sql),
    (("private key",), _private_keys),
    (NAME_HINTS + PROGRAM_HINTS, _arguments),
)
