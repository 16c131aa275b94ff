"""Keeps secrets out of all text that we store or send: a trial's parameters, and what is quoted from its log.

A Secret's values are removed exactly. Anything else is masked by its shape, or by its name and its shape together.
"""

import base64
import functools
import itertools
import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator

MASK = "***"

_SHORTEST_ANYWHERE = 4  # a shorter value of a Secret, such as 1, is removed only where it is a word of its own
_SHORTEST_PART = 8
_LONGEST_ENCODED = 4096
_LONGEST_JUDGED = 64  # of a value after a name, which is enough to tell what it is
_MOST_JUDGED = 200  # in one text. Judging is slow, so each further value with a suspect name is masked unseen
_LONGEST_NAME = 128
# The values in a Secret that is a file of settings, and the password in a URL.
_PART = re.compile(r"""[=:]\s*["']?([^\s"',;&@=:]++)""")

# Names are matched as their words in lower case, joined by spaces.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CREDENTIAL_NAME = re.compile(
    r"(?:passw(?:or)?d|passphrase|\bpwd?|secret|credentials?|\bcreds|authorization"
    r"|(?:api|access|private|secret|account|license|master|signing|encryption) ?key"
    r"|(?:^|db|ssh|user|admin|root|sql|pg|redis|mongo|smtp|mail|ftp|proxy|registry) ?pass"
    r"|(?:^|api|access|auth|bearer|refresh|session|bot|hf|hub|git|lab|slack|tracking|vault) ?token)$"
)
# These also name hyperparameters, such as label_key and token_budget.
_SUSPECT_NAME = re.compile(
    r"secret|passw(?:or)?d|credential|(?:token|key|pass)\b|\b(?:pat|auth|bearer|cookie|jwt|sig|signature|dsn|webhook)\b"
)
_DIGEST_NAME = re.compile(
    r"\b(?:commits?|sha|digest|hash|checksum|md|rev|revision|ref|version|etag|fingerprint|image|tag|git|checkout"
    r"|id|uid|uuid|runs?)$"
)

_SWITCH_OR_REFERENCE = re.compile(r"(?i:true|false|yes|no|none|null|)|\$[({]\w+[)}]|(?:/[a-z][a-z_.-]*+){2,}")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?(?:e[-+]?\d+)?")
_RUN = re.compile(r"[A-Za-z0-9]+")
_ORDINARY_RUN = re.compile(r"(?=.{1,24}$)(?:[A-Z]++|[a-z]*+(?:[A-Z][a-z]{2,}+)*)(?:\d{1,4}[A-Za-z]?)?")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_HEX = re.compile(r"(?=.*\d)(?=.*[a-fA-F])[0-9a-fA-F]{32,}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

# `name=`, `"name": ` or `--name `, anywhere in a line, a URL's query or a JSON text.
_LABEL = re.compile(r"(?<![\w.-])(?:([\w.-]++)\\?[\"']?\s?[=:]\s*|(--?[\w.-]++)[\s\\]+(?![\s-]))")
_VALUE = re.compile(r"""(?i:bearer |basic |token )?(?:"[^"]*"?|'[^']*'?|(?:[,)}]*+[^\s&,)}]++)*)""")
_AFTER_A_WORD = re.compile(r"(?:(?<=-u )|(?<=--user ))[^\s:]+:\S+|(?<=login )[\w-]{20,}|(?<=Bearer )[^\s\"']+")
_TELLTALE = re.compile(
    r"(?<=://)(?:[^\s/]+|[^\s/:]+:(?!\d+/)[^\s@:]+)(?=@)"  # a URL's login, whose password may hold a /
    rf"|{_AFTER_A_WORD.pattern}"
    r"|\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|AKIA|ASIA|AIza|eyJ)(?=[a-z_.-]{0,64}[A-Z0-9])[\w.-]{16,}"
    r"|-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----[^-]*"
)
# The programs that take a password after a short option, which to any other may mean a port or a patience.
_PASSWORD_FLAGS = ("-p", "-a")
_PASSWORD_OPTION = re.compile(
    r"(\b(?:(?:mysql\w{0,8}|mariadb|mongo\w{0,8}|sshpass|login|7z)\b[^|;&\n]{0,200}? -p"
    r"|redis-cli\b[^|;&\n]{0,200}? -a) ?)[^\s-]\S*"
)
_WEB_ADDRESS = re.compile(r"""(https?://[^\s/"']++/)([^\s?"']*+)""")
_TOKEN = re.compile(r"(?<![\w+/-])[\w+/-]{20,}+=*", re.ASCII)
_PATH = re.compile(r"/*+[a-z][a-z0-9_-]++/")


class Masker:
    """Masks what a trainer printed. `secrets` are the values of the Secrets that it was given."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        forms = {form for secret in secrets for form in _printed_forms(secret) if form}
        self._long = sorted((form for form in forms if len(form) >= _SHORTEST_ANYWHERE), key=len, reverse=True)
        short = "|".join(re.escape(form) for form in forms if len(form) < _SHORTEST_ANYWHERE)
        self._short = re.compile(rf"(?<![\w.])(?:{short})(?![\w.])") if short else None

    def mask(self, text: str) -> str:
        """`text` with MASK in place of each secret. Cut a text only after this, since half a secret is not found."""
        for form in self._long:
            text = text.replace(form, MASK)
        return masked_text(self._short.sub(MASK, text) if self._short else text)

    def last_lines(self, text: str, most_bytes: int) -> list[str]:
        """The masked lines at the end of `text` that fit into `most_bytes`, or the end of a last line that does not.

        Pass a good deal more than is wanted, so that a secret cut in two at the start of `text` is left out.
        """
        kept: list[str] = []
        for line in reversed([each.rstrip() for each in self.mask(text).splitlines() if each.strip()]):
            data = line.encode(errors="replace")
            if len(data) > most_bytes:
                return kept or [data[len(data) - most_bytes :].decode(errors="ignore")]
            kept.insert(0, line)
            most_bytes -= len(data) + 1
        return kept


def masked_words(words: list[str]) -> list[str]:
    """A command's words, with MASK for each secret that only the words before it give away: `wandb login KEY`."""
    masked: list[str] = []
    for place, (previous, word) in enumerate(itertools.pairwise(["", *words])):
        is_secret_word = _AFTER_A_WORD.match(f"{previous} {word}", len(previous) + 1)
        masked.append(MASK if is_secret_word else word)
        if word.startswith(_PASSWORD_FLAGS) or previous in _PASSWORD_FLAGS:
            before = " ".join(each[-32:] for each in words[max(place - 12, 0) : place]) + " "
            if (found := _PASSWORD_OPTION.search(before + word[:32])) and found.end(1) >= len(before):
                masked[-1] = word[: found.end(1) - len(before)] + MASK
    return masked


def masked_value(name: str, value: str) -> str:
    """The value of an option or a variable, with MASK for all of it or for the secrets in it."""
    return MASK if is_secret(name, value) else masked_text(value, name)


def masked_text(text: str, name: str = "") -> str:
    """`text` with MASK for whatever looks like a secret. `name` is that of the option or variable that holds it."""

    def masked_token(found: re.Match[str]) -> str:
        before = found.string[max(found.start() - 32, 0) : found.start()] or name
        return MASK if not _PATH.match(found[0]) and _holds_key(found[0], before) else found[0]

    text = _PASSWORD_OPTION.sub(rf"\1{MASK}", _TELLTALE.sub(MASK, text))
    return _TOKEN.sub(masked_token, _WEB_ADDRESS.sub(_masked_address, _masked_by_labels(text)))


def is_secret(name: str, value: str) -> bool:
    """Whether the name is a credential's, or may be one's while the value is no number or plain word."""
    words = _words(name)
    if _CREDENTIAL_NAME.search(words):
        return not _SWITCH_OR_REFERENCE.fullmatch(value)
    if not _SUSPECT_NAME.search(words) or _NUMBER.fullmatch(value):
        return False
    is_hook = words.endswith(("webhook", "webhook url")) and "://" in value
    return is_hook or not all(_ORDINARY_RUN.fullmatch(run) for run in _RUN.findall(value))


def _masked_by_labels(text: str) -> str:
    kept, position, suspects = [], 0, 0
    for label in _LABEL.finditer(text):
        name = label[1] or label[2]
        if label.start() < position or not _is_suspect(name[-_LONGEST_NAME:]):
            continue
        suspects += 1
        is_masked = suspects > _MOST_JUDGED or is_secret(name, _start_of_value(text, label.end()))
        if is_masked and (value := _VALUE.match(text, label.end())):
            kept += [text[position : label.end()], MASK]
            position = value.end()
    return "".join([*kept, text[position:]])


@functools.lru_cache(maxsize=256)
def _is_suspect(name: str) -> bool:
    """Whether some value would be a secret under this name."""
    return is_secret(name, "a1b2c3")


def _start_of_value(text: str, position: int) -> str:
    found = _VALUE.match(text, position, position + _LONGEST_JUDGED)
    return found[0].strip("\"'=").partition("=")[0] if found else ""


def _masked_address(found: re.Match[str]) -> str:
    """A URL up to the first random part of its path, which is all that guards a webhook."""
    start, segments = found[1], found[2].split("/")
    for place, segment in enumerate(segments):
        before = segments[place - 1] if place else start
        is_commit = before in ("blob", "tree", "raw", "resolve", "archive") or start.endswith("content.com/")
        is_under_hook = segment and "hook" in before and re.search(r"hooks?\b", before)
        is_random = len(segment) >= 20 and (
            _UUID.search(segment) or _holds_key(segment, "commit" if is_commit else before[-32:])
        )
        if is_under_hook or is_random:
            return start + "/".join([*segments[:place], MASK])
    return found[0]


def _holds_key(token: str, before: str) -> bool:
    """Whether some of `token` is random, and is not named as a commit or a digest by the text `before` it."""
    for run in _RUN.finditer(token):
        if _HEX.fullmatch(run[0]):
            lead = (before + " " + token[max(run.start() - 32, 0) : run.start()]).rstrip()
            if not lead.endswith("@") and not _DIGEST_NAME.search(_words(lead)):
                return True
        elif len(run[0]) >= 16 and len(token) >= 20 and _is_random(run[0]):
            return True
    return False


def _is_random(run: str) -> bool:
    """Whether letters and digits alternate more often than they do in a name such as Wav2Vec2ForPreTraining."""
    pieces = _PIECE.findall(run)
    words = (piece for piece in pieces if len(piece) >= 3 and piece.istitle() and re.search("[aeiou]", piece))
    return len(run) / len(pieces) < 3.5 and sum(map(len, words)) < 0.7 * len(run)


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name[-_LONGEST_NAME:])).lower()


def _printed_forms(secret: str) -> Iterator[str]:
    """A Secret's value as a program may print it: whole, by the line, by the setting, quoted or encoded."""
    yield (whole := secret.strip())
    parts = [*map(str.strip, whole.splitlines()), *_PART.findall(whole)]
    yield from (part for part in parts if len(part) >= _SHORTEST_PART)
    if _SHORTEST_ANYWHERE <= len(whole) <= _LONGEST_ENCODED:
        yield from (json.dumps(whole)[1:-1], repr(whole)[1:-1], urllib.parse.quote(whole, safe=""))
        yield from (whole.replace("'", quote) for quote in ("'\\''", "'\"'\"'"))  # as `set -x` prints it
        yield base64.b64encode(whole.encode()).decode().rstrip("=")
