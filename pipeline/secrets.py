"""Masks credentials in text that is stored or shown.

Only the secret goes, so the host, the variable's name and the number of lines stay. The mask is always the same, and
masked text is left as it is.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial, reduce
from itertools import chain, compress
from operator import or_
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import polars as pl

_Run = Callable[[str, Callable[[str], "pl.Series"]], "pl.Series"]

MASK = "****"  # as pip writes it


def _looks_random(found: re.Match[str]) -> bool:
    """Unlike words, a key mixes letters with digits, or changes case all the time."""
    runs = re.findall(r"[A-Za-z0-9]{6,}", found["secret"])
    return any(not (run.isalpha() or run.isdigit()) or len(re.findall("[a-z][A-Z]", run)) > 3 for run in runs)


def _is_no_stand_in(found: re.Match[str]) -> bool:
    return not re.fullmatch(_STAND_IN, found["secret"])


def _is_argument(found: re.Match[str]) -> bool:
    return not re.fullmatch(f"{_STAND_IN}|{_SETTING}|{_PROSE}", found["secret"])


def _just_before(found: re.Match[str]) -> str:
    """The start of the word in which the match begins."""
    return re.split(r"[^\w-]", found.string[max(found.start() - 80, 0) : found.start()])[-1]


def _is_literal(found: re.Match[str]) -> bool:
    """Is the value of a name a secret, and not a switch, a file, source code, or the next word of a sentence?"""
    value, name = found["secret"], _just_before(found) + found["name"]
    if re.fullmatch(f"{_STAND_IN}|{_SETTING}", value) or re.search(_PUBLIC_NAME, name):
        return False
    is_quoted, is_tight = bool(found["quote"]), found["link"] == "="
    is_shell = is_tight and name.isupper()
    if not is_quoted and not is_shell and (re.match(_CODE, value) or value == name):
        return False
    if is_tight or _looks_random(found):
        return True
    if is_quoted:
        return name.lower() != "token" or found["link"][0] != ":"  # unexpected token: 'else'
    after = found.string[found.end() : found.end() + 1]
    return after in "\r\n" and (name.isupper() or bool(re.search(r"(?i)(?:password|secret|[_-](?:key|token))$", name)))


class _Shape(NamedTuple):
    sign: str  # what such a text always has. Polars runs these as one sieve, so they cannot look around.
    pattern: str  # its group `secret` is masked
    is_secret: Callable[[re.Match[str]], bool] = _is_no_stand_in


# What a script or another masker puts in a secret's place.
_STAND_IN = (
    r"\*+(?:…|\.\.\.)?|\\?\$\{?[A-Z_]+\}?|\$[{(].*|\$[a-z_]+|%\w+%|%s|\{\w*\}|\{\{.*|<[\w -]+>?|\.\.\.|…"
    r"|(?i:\[?(?:masked|redacted|secure|hidden|filtered)\]?)"
)
_SETTING = (
    r"(?i:true|false|yes|no|on|off|none|null|nil|unset|auto|enabled|disabled|required|str|bytes|\W{1,2})|-?\d{1,3}"
    r"|v?\d+\.\d+(?:[.*=+~_-][\w.*=+~-]*|(?:a|b|rc)\d+)?|[a-z+]+://.*|-----BEGIN .*"
    r"|(?:~|\.\.?|/(?:home|root|tmp|etc|run|var|usr|opt|srv|mnt|app|builds?|workspace|secrets|Users))/.*|[A-Z]:\\.*"
)
_CODE = r"(?:\w+\.)*[a-z_][a-z0-9_]*[(\[]|(?:self|cls|args|os|config|settings)\.[A-Za-z_]|[\[({]$|\{[\"']|Optional\["
_PROSE = r"-.*|[A-Z_]{1,12}|(?:is|to|or|and|for|in|was|must|requires|option|flag|argument)\W?"
_PUBLIC_NAME = (
    r"(?i)(?:public|pub|cache|primary|foreign|sort|partition|gpg)[_-]?key|(?:^|^-D|_)(?:have|has|use|with|no)_"
    r"|\b(?:pad|eos|bos|unk|sep|cls|mask)_token|^--no-"
)
_SECRET_WORD = (
    r"(?:(?i:pass(?:word|wd|phrase)|secret|token|credentials?|[_-](?:pass|pwd|auth|secrets)"
    r"|(?:api|access|secret|private|account|auth|signing|encryption|license|master)[_.-]?key)|_KEY|_PAT|SSHPASS|Pwd)"
)
# TOKEN_GITHUB holds a token, and TOKEN_FILE does not.
_ABOUT_A_SECRET = (
    r"(?i:file|path|dir|url|uri|name|id|len|length|size|type|count|limit|version|user|username|sock|stdin|env|helper"
    r"|provider|method|mode|backend|header|endpoint|timeout|expiry|libs?|library|libraries|cflags|root|prefix|h)"
)
_MORE_OF_NAME = r"(?:[_-][A-Za-z0-9]+){0,3}"
_NAME = rf"(?P<name>{_SECRET_WORD}(?:[_-](?!{_ABOUT_A_SECRET}(?![A-Za-z0-9]))[A-Za-z0-9]++){{0,3}})"
# In quotes, which may have been clipped off; or a word, without the punctuation or the next NAME= behind it.
_VALUE = (
    r"""(?:[bur]?(?P<quote>\\?["']))?(?P<secret>(?(quote)(?:(?!(?P=quote))(?:\\.|[^\r\n]))++"""
    r"""|(?:(?![&;,][\w.-]+=|[,;)\]}]{1,9}(?:[\s"']|$)|\\[n"'])(?:[^\s"']|["'](?=\w)))++))"""
)
_CLIPPED = r"(?=(?:…|\.\.\.)?\r?$)"
_USER = r"""[^\s/:@"<>]"""
_TOKEN = r"(?P<secret>[\w.~+/=%-]+)"
_PART = r"(?P<secret>[\w=-]+)"
_SIGNED = (
    r"(?i:[?&](?:amp;)?(?:(?:x-amz-|x-goog-)?(?:signature|credential|security-token)|sig|jwt|hmac|auth|key|code"
    r"|awsaccesskeyid|__token__)=)"
)
_HOOKS = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/|/IncomingWebhook/"
    r"|api\.telegram\.org/bot"
)
_BEGIN, _END = (rf"-----{edge} [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----" for edge in ("BEGIN", "END"))
_GITHUB, _GITLAB = r"gh[pousr]_|github_pat_", r"gl(?:pat|ptt|dt|rt|cbt|ft|oas|soat|imt|agent|ffct)-|GR1348941"
# Each prefix, and the least that follows it in a whole token.
_PREFIXES = {
    _GITHUB: 20,
    _GITLAB: 16,
    r"pypi-Ag": 16,
    r"npm_|hf_|api_org_[A-Za-z0-9]{10}|rubygems_|CLOJARS_|pfx_|dckr_(?:pat|oat)_": 24,
    r"AKCp|cmVmdGtu": 20,  # Artifactory
    r"AKIA|ASIA|ABIA|ACCA": 16,  # AWS
    r"AIza|ya29\.|GOCSPX-": 20,  # Google
    r"xox[abeoprs]-|xapp-": 10,  # Slack
    r"[sr]k_(?:live|test)_|whsec_": 10,  # Stripe
    r"sk-": 32,  # OpenAI, Anthropic
    r"hv[sbr]\.|SG\.|AGE-SECRET-KEY-|ATATT3|ATBB|dapi|do[opr]_v1_|sq[apu]_|sntry[su]_|glsa_|glc_|pul-": 24,
    r"PMAK-|lin_api_|NRAK-|pscale_(?:tkn|pw|oauth)_|tskey-|nvapi-|gsk_|pplx-|fo1_|HRKU-|sbp_|ops_eyJ": 24,
    r"sq0(?:atp|csp)-|shp(?:at|ss)_|LTAI": 20,  # Square, Shopify, Alibaba
    r"oy2": 43,  # NuGet
    r"bk(?:ua|a[ajrt]|ct)_|CCIP(?:AT|RJ)_": 24,  # Buildkite, CircleCI
}
_PREFIXED = "|".join(rf"(?:{prefix})[\w-]{{{least}}}" for prefix, least in _PREFIXES.items())
_PREFIX = "|".join(_PREFIXES)
# No word starts so, and what follows need not look random.
_OWN_PREFIX = rf"{_GITHUB}|{_GITLAB}|pypi-Ag|xox[abeoprs]-|[sr]k_live_|AKIA|AKCp|sq0atp-|sq0csp-"
# Also behind an escaped character or a colour code, or as a part of a folder's name.
_TOKEN_START = rf"(?:(?<![\w-])|(?<=%3[AD])|(?<=\\[nrt]|[\d\[]m)|(?<=[_-])(?=(?:{_OWN_PREFIX})[A-Za-z0-9]{{16}}))"
# Doppler, OpenShift, Terraform and Azure put a dot or a tilde in theirs.
_MARK = r"dp\.(?:pt|st|sa|ct)\.|sha256~|\.atlasv1\.|[0-9]Q~"
# Short options, which mean a password only to these commands.
_SHORT_OPTIONS = {
    "login|twine upload|sshpass|poetry publish": "-p ",
    "anaconda|binstar|codecov": r"-t (?=\S{16})",  # not `anaconda search -t conda`
    "mysql|mysqladmin|mysqldump": "-p",
}
_CURL_USER = r" (?:-u ?|--user[ =])"
_USER_INFO = r"://[^ /]*@"

_IN_URLS = (
    # A key on one line, with \n or spaces where its lines ended.
    _Shape(
        "PRIVATE KEY",
        rf"""{_BEGIN}(?P<secret>(?: |\\+[nr])*+(?:[A-Za-z0-9+/]{{12}}|Proc-Type)[^\n"']*?)(?=-----END|["'\n]|\Z)""",
    ),
    # A URL's password. People leave @ and / in it unescaped.
    _Shape(_USER_INFO, rf"""://{_USER}*+(?:@{_USER}++)?:(?P<secret>[^\s/"<>]+)@(?!sha256:)"""),
    _Shape(
        r"://[^ /:@]+:[^ @:]+@",
        rf"""://{_USER}++:(?!\d+[/?#]|\\)(?P<secret>[^\s"<>@/]*+/[^\s"<>@]{{0,200}}+)@(?=[\w.-]+[/:]|[\w-]+\.[a-z])""",
    ),
    # The same, in JSON that escapes slashes, or inside another URL.
    _Shape(r":\\/\\/", rf""":\\/\\/{_USER}*+:(?P<secret>[^\s/"<>]+)@"""),
    _Shape(r"%3A%2F%2F", r"%3A%2F%2F[\w.-]*+%3A(?P<secret>(?:(?!%2F)[\w.~%-]){1,999})%40"),
    _Shape(r"(?i:proxy)[= ][^ /]+@", rf"""(?i:proxy)[= ]["']?{_USER}{{1,200}}:(?P<secret>[^\s/"]{{1,200}})@"""),
    # A token in place of the user's name.
    _Shape(_USER_INFO, rf"https?://(?!git@)(?P<secret>{_USER}++)(?::|:x-oauth-basic)?@(?!{_USER}+:{_USER}+@)"),
    _Shape(_USER_INFO, rf"://(?P<secret>[\w=-]{{16,}}+):{_USER}*@", _looks_random),
    # Either of them, clipped before the @.
    _Shape(
        r"(?m:://[^ /:]+:[^ /]*[^ /0-9][^ /]*$)",
        rf"""://(?!localhost:)(?:[\w-]++|[\w.+-]+%40[\w.-]++):(?!(?:\d+|port|PORT)\b)(?P<secret>[^\s/@"'`]+?){_CLIPPED}""",
    ),
    _Shape(r"(?m:://[\w-]{16,}(?:…|\.\.\.)?\r?$)", rf"https?://(?P<secret>\w{{16,}}+){_CLIPPED}", _looks_random),
    _Shape(_SIGNED, rf"{_SIGNED}(?!\d{{1,5}}\b){_TOKEN}"),
    # A token in a URL's path. urllib3 prints the path apart from the host.
    _Shape(
        "/t/",
        r"(?:://[^\s/]++(?:/[\w.-]++){0,2}?|url: |GET )/t/(?=[\w-]*[0-9A-Z])"
        rf"(?![Tt][A-Za-z_-]*+\d?[a-z_-]*+/){_PART}(?![\w=-]|/\d+\b)",  # not an index's letter t, nor a forum's topic
    ),
    _Shape(r"/(?:token|priv)/", rf"://[^\s/]++(?:/[\w.-]++){{0,3}}?/(?:token|priv)/{_PART}(?=/|$)", _looks_random),
    _Shape(r"\.fury\.io/", r"\.fury\.io/(?P<secret>[\w-]{12,}+)", _looks_random),
    _Shape(r"cloudsmith\.io/", rf"\bdl\.cloudsmith\.io/(?!(?:public|basic|signed)\b){_PART}"),
    _Shape(_HOOKS, rf"(?:{_HOOKS})(?P<secret>[\w/:-]+)"),
)
# Also as JSON, or as Python prints them.
_IN_HEADERS = (
    _Shape(
        r"(?i:authorization)",
        r"""(?i:authorization)(?:\\?["']\]?(?: ?[:=]|,) ?|[:=] ?)(?:b?\\?["'])?+"""
        r"(?:(?i:basic|bearer|token|negotiate|ntlm|api-?key|oauth) +|(?=[\w.~+/=-]*\d|[\w.~+/=-]{16})(?!AWS4-))"
        + _TOKEN,
    ),
    _Shape(r"(?i:bearer) ", rf"\b(?i:bearer) +(?=[\w.~+/-]*\d|[\w.~+/-]{{16}}){_TOKEN}"),
    _Shape(r"(?i:signature|response)=", r"""(?:, ?Signature=|, response=")(?P<secret>[0-9a-f]{16,})"""),
    _Shape(r"(?i:cookie): ", r"""\b(?i:cookie): (?P<secret>[\w.-]+=(?:(?!\\r)[^\r\n"'])+)"""),
)
# Tokens that say what they are, whole or clipped.
_KNOWN_TOKENS = (
    _Shape(
        rf"(?:{_PREFIX})[\w-]{{10}}",
        rf"{_TOKEN_START}(?={_PREFIXED})(?!\w*[a-z]_[a-z]+_[a-z]+_|sk-[a-z]+-[a-z]{{4,}}-)"
        r"(?P<secret>(?:ya29\.|hv[sbr]\.)?[\w-]++(?:\.[\w-]{16,}+|\.\w\w\.?\w{7,9}\b)*+=*)",
        lambda found: _looks_random(found) or bool(re.match(rf"{_OWN_PREFIX}|ASIA[A-Z]{{16}}$", found["secret"])),
    ),
    _Shape(_MARK, rf"(?<![\w.~-])(?P<secret>\w{{0,14}}?(?:{_MARK})[\w.~-]{{30,}}+=*)", _looks_random),
    _Shape(r"SG\.[\w-]{16}", r"\b(?P<secret>SG\.[\w-]{16,}+\.[\w-]+)"),
    _Shape(_OWN_PREFIX, rf"(?<![\w-])(?P<secret>(?:{_OWN_PREFIX})[\w-]{{4,}}+){_CLIPPED}"),
    _Shape(r"eyJ[\w-]{8}", rf"(?<![\w-])(?P<secret>eyJ[\w-]{{8,}}+(?:\.[\w-]++(?:\.[\w-]++)*|{_CLIPPED}))"),  # JWT
)
_UNDER_NAMES = (
    # NAME=value, -DNAME:STRING=value, name: value, "name": "value", env["NAME"] = "value".
    _Shape(
        rf"""{_SECRET_WORD}{_MORE_OF_NAME}[\\"'\]]* *[:=]""",
        rf"""{_NAME}(?::(?:STRING|INTERNAL|UNINITIALIZED))?"""
        rf"""(?P<link>=(?![=~>])|(?:\\?["']\]?)? *+(?:=>? |=(?=["'])|: |:(?=\\?["'])) *+){_VALUE}""",
        _is_literal,
    ),
    _Shape(rf"{_SECRET_WORD}>", r"(?i:<(?:password|passphrase|secret|api-?key)>)(?P<secret>[^<\r\n]++)</"),  # XML
    # Signed requests and curl -H leave out the space; the names of Kubernetes and Sonar do not say secret.
    _Shape(
        r"(?i:-(?:token|key)):|-key-data: |sonar\.login=",
        rf"(?:(?i:-(?:token|key)):|client-key-data: |sonar\.login=)(?=[\w+/=-]{{16}}){_TOKEN}",
        lambda found: _looks_random(found) and not re.search(_PUBLIC_NAME, _just_before(found) + found[0]),
    ),
    _Shape(r'"auth"', r'"auth": ?"(?P<secret>[A-Za-z0-9+/=]{8,})'),  # docker's config.json
    # --password VALUE, also in a list of arguments; Dockerfile's ENV NAME VALUE; .netrc.
    _Shape(
        rf"""(?:-[a-z]*|ENV [\w]*){_SECRET_WORD}{_MORE_OF_NAME}(?: |["'], )""",
        r"(?:(?<![\w-])--(?!no-|disable|ask-|with)[a-z-]{0,30}?|\bENV \w{0,40}?)"
        rf"""{_NAME}(?P<link> |["'], (?=["'](?!-))){_VALUE}""",
        _is_argument,
    ),
)
_IN_COMMANDS = (
    _Shape(r"login [^ ]+ +password ", r"\blogin \S++ +password (?P<secret>\S+)"),
    *(
        _Shape(rf"(?:{commands}) ", rf"\b(?:{commands}) (?:(?![&|;])\S++ ){{0,9}}?{option}{_VALUE}", _is_argument)
        for commands, option in _SHORT_OPTIONS.items()
    ),
    _Shape(r" pass:", rf" -pass(?:in|out|word)? pass:{_VALUE}"),  # openssl
    _Shape(r"config(?:ure)? set ", rf"\bconfig(?:ure)? set \S{{0,200}}?{_NAME} {_VALUE}", _is_argument),  # aws, npm
    _Shape(rf"{_CURL_USER}[^ ]*:", rf"""\bcurl(?: \S++){{0,20}}?{_CURL_USER}["']?[^\s:]*+:(?P<secret>[^\s"']+)"""),
    _Shape(r"config (?:http-basic|pypi-token)", rf"config (?:http-basic\.\S++ \S++|pypi-token\.\S++) {_VALUE}"),
)  # fmt: skip

# A line of a key ends in base64: 64 characters in PEM, 70 from OpenSSH and 76 from `base64`.
_KEY_SIGN = r"""PRIVATE KEY|(?m:(?:^|[ \t"'])[A-Za-z0-9+/]{62,76}={0,2}(?:\\n)?["', \r]*$)"""
_KEY_LINE = r"""(?<![^ \t"'])(?P<secret>[A-Za-z0-9+/]++={0,2}|=\w{4})(?=(?:\\n|…|\.\.\.)?["', \r]*+$)"""
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): |^\s*$"
_KEY_WIDTHS = (64, 70, 76)
_GROUPS = (_IN_URLS, _IN_HEADERS, _KNOWN_TOKENS, _UNDER_NAMES, _IN_COMMANDS)
# As one pattern they overflow the cache of Polars' automaton. Unicode's \w would make each many times larger.
_SIEVES = ["|".join(dict.fromkeys(shape.sign for shape in group)).replace(r"\w", "0-9A-Za-z_") for group in _GROUPS]


def masked(text: "pl.Expr") -> "pl.Expr":
    """`masked_text` for a column. A sieve finds the few texts that may hold a secret."""
    import polars as pl

    return text.cast(pl.String).map_batches(_masked_column, pl.String, is_elementwise=True)


def masked_series(texts: "pl.Series") -> "pl.Series":
    """As `masked`, and quicker, since it keeps the sieve compiled. Not for use inside an expression."""
    from pipeline.compiled_patterns import with_pattern

    return _masked_column(texts, with_pattern)


def masked_text(text: str) -> str:
    return _masked(text, bool(_compiled(_KEY_SIGN).search(text)), _GROUPS)


def _masked(text: str, has_key: bool, groups: Iterable[Iterable[_Shape]]) -> str:
    text = _without_keys(text) if has_key else text
    for shape in chain.from_iterable(groups):
        if _compiled(shape.sign).search(text):
            text = _compiled(shape.pattern).sub(partial(_replacement, shape), text)
    return text


def _masked_column(texts: "pl.Series", run: _Run = lambda pattern, search: search(pattern)) -> "pl.Series":
    if (some := texts.drop_nulls()).is_empty():
        return texts
    signs = [run(sieve, some.str.contains) for sieve in (_KEY_SIGN, *_SIEVES)]
    rows = reduce(or_, signs).arg_true()
    suspects = dict.fromkeys(zip(*(column[rows] for column in (some, *signs)), strict=True))
    cleaned = {text: _masked(text, has_key, compress(_GROUPS, shown)) for text, has_key, *shown in suspects}
    changes = {text: clean for text, clean in cleaned.items() if clean != text}
    return texts.replace(changes) if changes else texts


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.MULTILINE)


def _replacement(shape: _Shape, found: re.Match[str]) -> str:
    return _with_mask(found, found.start(), found.end()) if shape.is_secret(found) else found[0]


def _with_mask(found: re.Match[str], start: int, end: int) -> str:
    return found.string[start : found.start("secret")] + MASK + found.string[found.end("secret") : end]


def _without_keys(text: str) -> str:
    """Masks the lines of private keys, of which the text may have only the start, the middle or the end."""
    lines = text.split("\n")
    is_closed = bool(re.search(_END, text))
    in_key = in_public_block = after_key_line = False
    for at, line in enumerate(lines):
        if "-----BEGIN " in line or "-----END " in line:
            in_key = after_key_line = bool(re.search(_BEGIN, line)) and "-----END " not in line
            in_public_block = not in_key and "-----END " not in line
        elif not in_public_block and not (in_key and re.search(_KEY_HEADER, line)):
            found = _compiled(_KEY_LINE).search(line)
            word = found["secret"] if found else ""
            is_last = at + 1 < len(lines) and bool(re.search(_END, lines[at + 1]))
            is_alone = word == line.strip().rstrip("….")
            goes_on = after_key_line and (word.endswith("=") or _is_base64(word) or (is_alone and in_key))
            is_whole = len(word) in _KEY_WIDTHS and _is_base64(word)
            after_key_line = (in_key and is_closed) or is_last or goes_on or is_whole
            if found and after_key_line:
                lines[at] = _with_mask(found, 0, len(line))
    return "\n".join(lines)


def _is_base64(word: str) -> bool:
    """Two in five of its characters are capitals, and as many are small. A hash, a path or a name has no such mix."""
    return len(word) >= 8 and min(sum(map(str.isupper, word)), sum(map(str.islower, word))) > len(word) / 5
