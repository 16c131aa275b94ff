"""The kinds of text and number in a profile, each no wider than what the API server takes on a pod."""

from typing import Annotated

from pydantic import Field

from webhook.contract.profile.settings import ByKey, Settings
from webhook.contract.schema import KeyRule, Syntax
from webhook.kube import names

MACRO = r"\$\{(?:trial|experiment|namespace|image|user)\}"
MAX_INT32 = 2**31 - 1
MAX_PATH = 4096

_DNS_NAME = "a name of lower-case letters, digits, '-' and '.', starting and ending with a letter or digit"
_DATA_KEY = "a key of letters, digits, '-', '_' and '.'"
_LABEL_KEY = (
    "a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name"
)
_LABEL_VALUE = "a label value: at most 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit"
_SEGMENT = r"(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)"  # of a path; Kubernetes keeps names that start with .. for itself
_RELATIVE = rf"{_SEGMENT}(?:/{_SEGMENT}?)*"
_MACRO_LABEL = rf"(?:[a-z0-9]|{MACRO})+(?:-+(?:[a-z0-9]|{MACRO})+)*"

Count = Annotated[int, Field(ge=0, le=MAX_INT32)]
NonEmpty = Annotated[str, Field(min_length=1)]

Name = Annotated[str, Syntax(names.DNS_NAME, _DNS_NAME, names.MAX_NAME)]
NameWithMacros = Annotated[str, Syntax(rf"{_MACRO_LABEL}(?:\.{_MACRO_LABEL})*", _DNS_NAME, names.MAX_NAME)]
ShortName = Annotated[str, Syntax(names.DNS_LABEL, _DNS_NAME.replace(", '-' and '.'", " and '-'"), names.MAX_LABEL)]
DataKey = Annotated[str, Syntax(names.DATA_KEY, _DATA_KEY, names.MAX_NAME)]
DataKeyWithMacros = Annotated[
    str, Syntax(rf"\.?(?:[-_a-zA-Z0-9]|{MACRO})(?:[-._a-zA-Z0-9]|{MACRO})*", _DATA_KEY, names.MAX_NAME)
]

# The whole is held to the length of a prefix alone, since a pattern cannot measure the prefix.
LabelKey = Annotated[str, Syntax(names.LABEL_KEY, _LABEL_KEY, names.MAX_NAME)]
LabelValue = Annotated[str, Syntax(f"(?:{names.LABEL_NAME})?", _LABEL_VALUE, names.MAX_LABEL)]
LabelWithMacros = Annotated[
    str, Syntax(rf"(?:{names.LABEL_NAME})?|[\s\S]*\$\{{[\s\S]*", f"text with a macro in it, or {_LABEL_VALUE}", 1024)
]
LABEL_KEYS = KeyRule(f"each key must be {_LABEL_KEY}", f"key.matches(r'^{names.LABEL_KEY}$')", names.is_label_key)
Labels = Annotated[dict[str, LabelValue], Field(max_length=64), LABEL_KEYS]
LabelSettings = Annotated[Settings[str], ByKey(Labels)]

RelativePath = Annotated[str, Syntax(_RELATIVE, "a relative path with no '..'", MAX_PATH)]
SubPath = Annotated[str, Syntax(f"(?:{_RELATIVE})?", "a relative path with no '..'", MAX_PATH)]
AbsolutePath = Annotated[str, Syntax(f"(?:/{_SEGMENT}?)+", "an absolute path with no '..'", MAX_PATH)]
MountPath = Annotated[str, Syntax(f"/{_RELATIVE}", "an absolute path below /, with no '..'", MAX_PATH)]
Url = Annotated[str, Syntax(r"https?://[^\x00-\x20/][^\x00-\x20]*", "a URL that starts with http:// or https://", 2048)]
