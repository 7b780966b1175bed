"""HTTP clients: a download is a file, and a request that may change the server is an effect."""

import re

from shellguard.analysis import places
from shellguard.analysis.call import Call, part_of
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.analysis.rules.rule import rule

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE", "PROPFIND", "QUERY", "LIST", "NLST")
_LOSING_METHODS = ("DELETE", "PUT", "PATCH", "MOVE", "DELE")
_CURL_OUTPUTS = "-D|--dump-header= -c|--cookie-jar= --trace= --trace-ascii= --stderr= --etag-save= --hsts= --alt-svc="
_CURL = f"""{_CURL_OUTPUTS} -X|--request= --url= -o|--output= -O|--remote-name --remote-name-all --output-dir=
    --create-dirs -J|--remote-header-name -T|--upload-file= -F|--form|--form-string= -G|--get -I|--head -Q|--quote=
    -d|--data|--data-raw|--data-binary|--data-ascii|--data-urlencode|--json= -H|--header= -A|--user-agent= -u|--user=
    -e|--referer= -b|--cookie= -x|--proxy= -U|--proxy-user= --noproxy= -m|--max-time= --connect-timeout= --retry=
    --retry-delay= --retry-max-time= --retry-all-errors --retry-connrefused -w|--write-out= -r|--range= -E|--cert=
    -C|--continue-at= -z|--time-cond= --key= --cacert= --capath= --cert-type= --resolve= --connect-to= --interface=
    --unix-socket= --limit-rate= --max-redirs= --max-filesize= --proto= --proto-redir= --oauth2-bearer= --aws-sigv4=
    --url-query= --socks5= --socks5-hostname= --netrc-file= --mail-from= --mail-rcpt= --etag-compare= --ciphers=
    -y|--speed-time= -Y|--speed-limit= -s|--silent -S|--show-error -f|--fail --fail-with-body --fail-early -v|--verbose
    -L|--location --location-trusted -k|--insecure -i|--include|--show-headers -N|--no-buffer -#|--progress-bar
    -4|--ipv4 -6|--ipv6 -0|--http1.0 --http1.1 --http2 --http2-prior-knowledge --http3 --compressed -g|--globoff
    -n|--netrc -q --no-progress-meter --tlsv1|--tlsv1.0|--tlsv1.1|--tlsv1.2|--tlsv1.3 --ssl --ssl-reqd --basic --digest
    --ntlm -h -V --negotiate --anyauth -R|--remote-time -Z|--parallel --path-as-is --raw -l|--list-only
    --remove-on-error -a|--append --no-keepalive --post301 --post302 --ftp-create-dirs --trace-time -:|--next"""
_WGET = """-O|--output-document= -P|--directory-prefix= -o|--output-file= -a|--append-output= --save-cookies= --spider
    --post-data|--post-file= --body-data|--body-file= --method= -q|--quiet -v|--verbose -nv|--no-verbose -c|--continue
    -nc|--no-clobber -N|--timestamping -S|--server-response -t|--tries= -T|--timeout= -w|--wait= --waitretry= -4 -6
    --header= -U|--user-agent= --user|--http-user= --password|--http-password= --referer= --load-cookies= --limit-rate=
    --no-check-certificate --show-progress --progress= --retry-connrefused --max-redirect= --no-cache --no-cookies -h -V
    --keep-session-cookies --ca-certificate= --https-only --no-proxy --no-hsts --content-on-error -d|--debug
    --connect-timeout= --read-timeout= -np|--no-parent -nd|--no-directories -nH -l|--level= -A|--accept= -R|--reject=
    -k|--convert-links -r|--recursive|-m|--mirror|-p|--page-requisites|-x|--force-directories -i|--input-file=
    --content-disposition|--trust-server-names|-E|--adjust-extension"""
_HTTPIE = """-o|--output= -d|--download -c|--continue -a|--auth= -A|--auth-type= -p|--print= --pretty= -s|--style=
    --raw= -j|--json -f|--form --multipart -h|--headers -b|--body -m|--meta -v|--verbose --all -S|--stream -q|--quiet
    --offline -F|--follow --max-redirects= --timeout= --check-status --verify= --cert= --cert-key= --proxy=
    -I|--ignore-stdin --session= --session-read-only= --chunked --path-as-is --default-scheme= --bearer= --https
    --ignore-netrc"""


def _request(call: Call, method: str, urls: list[str]) -> None:
    if method.upper() not in _SAFE_METHODS:
        # Credentials hide in the user part and the query.
        place = re.sub(r"^(\w+://)?([^/]*@)?|[?#].*", "", urls[0] if urls else "a server", flags=re.DOTALL)
        call.effect("network", f"{method[:40]} to {place[:120]}", destructive=method.upper() in _LOSING_METHODS)


def _remote_name(url: str) -> str:
    path = url.partition("#")[0].partition("?")[0].split("://", 1)[-1]
    return part_of(url, path.rpartition("/")[2] if "/" in path else "")


@rule(
    "curl",
    changes={
        "curl -fsSLo link file://$PWD/b.txt": "a.txt",
        "curl -O file://$PWD/docs/guide.md -D headers": "guide.md headers",
        "curl --create-dirs --output-dir out/deep -o x file://$PWD/a.txt": "out",
    },
    reads=["curl -s file://$PWD/a.txt", "curl -so /dev/null -w '%{http_code}' file://$PWD/a.txt"],
    doubts=["curl -OJ https://example.com/x", "curl -K list", "curl -o '#1' 'https://example.com/[1-3]'"],
    effects={
        "curl -sXDELETE https://example.com/items/1": "network!",
        "curl https://example.com/items --json '{}'": "network",
        "curl -T a.txt ftp://example.com/": "network",
        "curl -G -d q=1 https://example.com/search": "",
        "curl -X GET -d '{}' https://example.com/_search": "",
        "curl -H 'X-Method: POST' https://example.com": "",
    },
)
def curl(call: Call) -> None:
    options = read_options(call, _CURL)
    urls = [*options.operands, *options.values("--url")]
    sends = options.has("-F") or (options.has("-d") and not options.has("-G"))
    implied = "upload" if options.has("-T") else "POST" if sends else "command" if options.has("-Q") else "GET"
    methods = options.values("-X")
    for method in [*methods, implied] if options.has("--next") else methods[-1:] or [implied]:
        _request(call, method, urls)
    if options.has("-T") and any(url.startswith("file:") for url in urls):
        call.doubt("curl uploads to a local file")
    if any("%output{" in text or text.startswith("@") for text in options.values("-w")):
        call.doubt("curl's --write-out may name a file")
    for word in options.values(*(entry.rstrip("=").partition("|")[0] for entry in _CURL_OUTPUTS.split())):
        if word != "-":
            call.write(word)
    _curl_downloads(call, options, urls)


def _curl_downloads(call: Call, options: GivenOptions, urls: list[str]) -> None:
    folder = options.value("--output-dir")
    names = [word for word in options.values("-o") if word != "-"]
    unnamed = options.has("-J") or any(re.search(r"#\d", name) for name in names)
    if options.has("-O", "--remote-name-all"):
        names += map(_remote_name, urls)
        unnamed |= not all(names) or (not options.has("-g") and any(set(url) & set("{[") for url in urls))
    if unnamed:
        places.unseen_in(call, folder or ".", "the name of curl's download is not known until it runs")
    for name in filter(None, names):
        word = places.join(folder, name) if folder else name
        if options.has("--create-dirs"):
            places.make_parents(call, word)
        call.write(word)


@rule(
    "wget",
    doubts=[
        "wget -r https://example.com",
        "wget --spider -r https://example.com",
        "wget -i list",
        "wget --content-disposition https://example.com/x",
    ],
    reads=["wget --version"],
    effects={
        "wget --post-data a=1 https://example.com": "network",
        "wget --method=DELETE -qO- https://example.com/1": "network!",
        "wget https://example.com/post.tgz": "",
    },
)
def wget(call: Call) -> None:
    options = read_options(call, _WGET)
    _request(call, options.value("--method") or ("POST" if options.has("--post-data") else "GET"), options.operands)
    for word in options.values("-O", "-o", "-a", "--save-cookies"):
        if word != "-":
            call.write(word)
    # To follow links, even a spider downloads the pages.
    if options.has("-O") or (options.has("--spider") and not options.has("-r")):
        return
    folder = options.value("-P") or "."
    if options.has("-r", "-i", "--content-disposition") or any(set(url) & set("%*") for url in options.operands):
        places.unseen_in(call, folder, "the names of wget's downloads are not known until it runs")
    for url in options.operands:
        places.make_folder(call, folder)
        _, mark, query = url.partition("#")[0].partition("?")
        name = part_of(url, (_remote_name(url) or "index.html") + mark + query.replace("/", "%2F"))
        _numbered(call, places.join(folder, name))


def _numbered(call: Call, word: str) -> None:
    """A download takes its own name, or the first numbered one that is free."""
    number, candidate = 0, word
    while (places.exists(call, candidate) or places.is_target(call, candidate)) and places.look(call, 10):
        number += 1
        candidate = f"{word}.{number}"
    call.write(word)
    call.write(candidate)


@rule(
    "http https xh xhs",
    doubts=["http -d example.com/x.tgz", "http --session=./a example.com"],
    effects={
        "http DELETE :8000/items/1": "network!",
        "xh example.com/items name=x count:=2": "network",
        "http example.com/items < a.txt": "network",
        "http :8000/search q==x Accept:text/plain Cookie:a=b": "",
        "http --offline POST example.com a=1": "",
    },
)
def httpie(call: Call) -> None:
    options = read_options(call, _HTTPIE)
    words = options.operands
    method = words.pop(0).upper() if len(words) > 1 and words[0].isalpha() and words[0] != "localhost" else None
    separators = (re.search(r"==|:=|[=@:;]", word) for word in words[1:])
    has_fields = any(found and found[0] in ("=", ":=", "@") for found in separators)
    has_body = (
        has_fields or options.has("--raw") or (call.stdin not in (None, "", "/dev/null") and not options.has("-I"))
    )
    if not options.has("--offline"):
        _request(call, method or ("POST" if has_body else "GET"), words)
    if options.has("--session"):
        call.doubt(f"{call.program} saves its session")
    if output := options.value("-o"):
        call.write(output)
    elif options.has("-d"):
        call.doubt(f"the name of {call.program}'s download is not known until it runs")
