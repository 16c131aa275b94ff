"""Keeps what looks like a secret out of the parameters that we store and show."""

import re

MASK = "***"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURELY_SECRET = re.compile(r"secret|passw(?:or)?d|passphrase|credential|(?:api|access|private)[-_]?key", re.IGNORECASE)
# These also name sizes and switches, such as key_dim=64.
_PERHAPS_SECRET = re.compile(
    r".*(?:token|key|pass)|pwd?|pat|auth|authorization|bearer|cookie|creds|jwt|sig|signature|dsn|webhook"
)
_SIZE_OR_SWITCH = re.compile(r"-?\d{1,5}(?:\.\d+)?(?:e-?\d+)?|true|false|", re.IGNORECASE)

# `name=`, `"name": ` or `--name `, anywhere in a script, a URL's query or a JSON text.
_LABEL = re.compile(r"(?<![\w.-])(?:([\w.-]+)\\?[\"']?\s?[=:]\s*|(--?[\w.-]+)[\s\\]+(?![\s-]))")
_VALUE = re.compile(r"""(?i:bearer |basic |token )?(?:"[^"]*"?|'[^']*'?|[^\s&]*)""")
_AFTER_A_WORD = re.compile(r"(?<=-u )[^\s:]+:\S+|(?<=login )[\w-]{20,}|(?<=Bearer )[^\s\"']+")
_TELLTALE = re.compile(
    r"(?<=://)(?:[^\s/]+|[^\s/:]+:(?!\d+/)[^\s@:]+)(?=@)"  # a URL's login, whose password may hold a /
    rf"|{_AFTER_A_WORD.pattern}"
    r"|\b(?:hf_|gh[pos]_|glpat-|sk-|AKIA|eyJ)[\w.-]{16,}"
)


def masked_words(words: list[str]) -> list[str]:
    """`words` with MASK for each secret that only the word before it gives away, as in `wandb login KEY`."""
    pairs = zip(["", *words], words, strict=False)
    return [MASK if _AFTER_A_WORD.match(f"{before} {word}", len(before) + 1) else word for before, word in pairs]


def masked_value(name: str, value: str) -> str:
    """The value of an option or a variable, or MASK if its name suggests a secret."""
    return MASK if is_secret(name, value) else masked_text(value)


def masked_text(text: str) -> str:
    """`text` with MASK in place of each URL's login, well-known kind of token, and value of a secret's name."""
    text = _TELLTALE.sub(MASK, text)
    kept, position = [], 0
    for label in _LABEL.finditer(text):
        name = label[1] or label[2]
        if label.start() < position or not is_secret(name, MASK):
            continue
        if (value := _VALUE.match(text, label.end())) and is_secret(name, value[0]):
            kept += [text[position : label.end()], MASK]
            position = value.end()
    return "".join([*kept, text[position:]])


def is_secret(name: str, value: str) -> bool:
    """Whether an option's or a variable's name suggests that `value` is a secret."""
    if _SURELY_SECRET.search(name):
        return bool(value)
    is_suspect = any(_PERHAPS_SECRET.fullmatch(word.lower()) for word in _WORD.findall(name))
    return is_suspect and not _SIZE_OR_SWITCH.fullmatch(value)
