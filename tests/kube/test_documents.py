"""Files as people save them."""

import codecs
import json
import random
import resource
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.cli import TRIALHOOK, environment
from tests.support.text import awkward_text
from webhook.errors import BadInput
from webhook.kube import documents

HERE = Path(__file__).parent
CLEAN = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: café
data:
  script: |
    one
    two
"""
OBJECT = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "café"}, "data": {"script": "one\ntwo\n"}}
AS_JSON = json.dumps(OBJECT, indent="\t")
WINDOWS = CLEAN.replace("\n", "\r\n")


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def bodies(content):
        Path("in.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return [document.body for document in documents.read(["in.yaml"])]

    return bodies


def test_words_numbers_tags_keys_and_merges_mean_what_they_mean_to_kubectl():
    (ours,) = documents.parse((HERE / "tricky.yaml").read_bytes(), "tricky.yaml")
    (theirs,) = documents.parse((HERE / "tricky.json").read_bytes(), "tricky.json")
    assert ours == json.loads((HERE / "tricky.json").read_text())
    assert json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True)  # 1 is not 1.0, nor true


SAVED = {
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "PowerShell": codecs.BOM_UTF16_LE + WINDOWS.encode("utf-16-le"),
    "big-endian UTF-16": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "CRLF": WINDOWS,
    "no final newline": CLEAN.rstrip(),
    "joined with cat": "# first\n---\n\ufeff" + CLEAN,
    "JSON": AS_JSON,
    "JSON from PowerShell": AS_JSON.encode("utf-16"),
    "JSON with a comment": json.dumps(OBJECT) + "\n# the end\n---\n",
    "List": json.dumps({"apiVersion": "v1", "kind": "List", "items": [None, OBJECT]}),
    "typed list": json.dumps(
        {"apiVersion": "v1", "kind": "ConfigMapList", "items": [{key: OBJECT[key] for key in ("metadata", "data")}]}
    ),
    "empty documents": f"---\n# Source: chart\n---\n{CLEAN}...\n---\nnull\n---\napiVersion: v1\nkind: List\nitems:\n",
    "null keys": CLEAN.replace("metadata:\n", "status: ~\nmetadata:\n  labels:\n  creationTimestamp: null\n"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_object_however_it_was_saved(read, way):
    assert read(SAVED[way]) == [OBJECT]


def test_json_may_be_a_stream_and_hold_any_escape(read):
    escaped = '{"apiVersion": "v1", "kind": "A", "x": ["\\ud83d\\ude00", "\\ud83d", "\\/", 1.0, 1e400000]}'
    first, second = read(AS_JSON + escaped.replace(", 1e400000", ""))
    assert first == OBJECT
    assert json.dumps(second["x"], ensure_ascii=False) == '["😀", "\ufffd", "/", 1]'
    with pytest.raises(BadInput, match="no infinite"):
        read(escaped)


FAULTS = {
    "kind: A\nspec:\n\ttoken: hunter2\n": "in.yaml: line 3: a tab .* indent with spaces",
    "spec:\n  a: 1\n  \tb: hunter2\n": "in.yaml: line 3: a tab",
    "a: 1\n---\nspec:\n  env: hunter2\n  env: 2\n": "in.yaml: line 5: duplicate key 'env', first set on line 4",
    "on: 1\nyes: 2\n": "line 2: duplicate key 'true'",
    '{"spec": [{"env": "hunter2", "env": 2}]}': r"in.yaml: line 1: duplicate key 'spec\[0\].env'",
    "kind: A\nname: {{ .Values.hunter2 }}\n": "in.yaml: line 2: .*unrendered Helm template.*helm template",
    "{{- if .Values.on }}\nkind: A\n{{- end }}\n": "line 1: .*Helm",
    'labels:\n  a: b\n  {{- include "labels" . }}\nspec: {}\n': "line 3: .*Helm",
    'a: "{{ argo }}"\nb: hunter2: c\n': "line 2: invalid YAML .*quote text",
    'a: "hunter2\nb: c\n': "line 2: invalid YAML .* from line 1",
    '{"a": "hunter2"\n"b": 1}': "line 2: invalid JSON",
    "```yaml\na: b\n```\n": "line 1: ``` is a Markdown fence",
    "a:\xa0hunter2\nb: c\n": "line 1: a no-break space",
    "a: *hunter2\n": "line 1: this alias has no finished anchor",
    "a: &loop [*loop]\n": "line 1: this alias has no finished anchor",
    "a: &a 1\n---\nb: *a\n": "line 3: this alias has no finished anchor",
    "<<: hunter2\n": "line 1: << takes a map",
    "a: !!int hunter2\n": "line 1: this value is no !!int",
    "a: !%ed%a0%80 hunter2\n": "line 1: .*not UTF-8",
    "a: !!binary hunter2\n": "line 1: this value starts with a tag that is not supported",
    "args: [!hunter2 x]\n": "line 1: .*remove the tag, or quote the text",
    "3.10: hunter2\n": "line 1: a key is a decimal number.*quote it",
    "a: &a hunter2\n*a : b\n": "line 2: a key is no plain text",
    "[a]: hunter2\n": "line 1: a key is no plain text",
    b"a: b\n# caf\xe9\n": "line 2: this text is not UTF-8; save the file as UTF-8",
    "a: ééééé\nb: c\nd: \x1b": "line 3: the control character U.001B",
    "a: .inf\n": "line 1: JSON has no infinite",
    "~: hunter2\n": "line 1: a key is empty or null",
    b"a: b\nc: hunter2\xe9\n": "line 2: this text is not UTF-8",
    "a: hunter2\n".encode("utf-16-le"): "line 1: the control character U.0000 .* UTF-8",
    "- hunter2\n": "in.yaml:1: this is a list, not a Kubernetes object",
    "hunter2\n": "in.yaml:1: this is a lone value",
    f"{CLEAN}---\napiversion: v1\nkind: A\n": "in.yaml:10: apiVersion is missing; is 'apiversion' a misspelling",
    "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1}]\n": r"in.yaml:1: items\[0\]: kind is missing",
    "apiVersion: v1\nkind: List\nitems: hunter2\n": "items must be a list",
}


@pytest.mark.parametrize("content", FAULTS, ids=range(len(FAULTS)))
def test_a_fault_gives_the_file_the_line_and_a_fix_but_no_value(read, content):
    with pytest.raises(BadInput, match=FAULTS[content]) as raised:
        read(content)
    assert "hunter2" not in str(raised.value)


def test_a_folder_means_its_yaml_and_json_files_in_order(tmp_path):
    (tmp_path / "nested.yaml").mkdir()
    for name in ("b.yml", "c.json", "a.yaml", "README.md", "nested.yaml/d.yaml"):
        (tmp_path / name).write_text(AS_JSON)
    origins = [document.origin for document in documents.read([str(tmp_path)])]
    assert origins == [f"{tmp_path}/{name}:1" for name in ("a.yaml", "b.yml", "c.json")]


def test_a_missing_file_or_an_empty_folder_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"gone.yaml: cannot be read \(No such file"):
        documents.read([str(tmp_path / "gone.yaml")])
    with pytest.raises(BadInput, match=r"has no \.yaml, \.yml or \.json file"):
        documents.read([str(tmp_path)])


def test_what_an_alias_gives_is_a_copy():
    (value,) = documents.parse(b"a: &a {b: []}\nc: *a\nd: {<<: *a}", "in.yaml")
    value["a"]["b"].append(1)
    assert value["c"] == value["d"] == {"b": []}


def test_a_merge_may_have_the_tag_that_yq_writes():
    assert documents.parse(b"a: &a {b: 1}\nc: {!!merge <<: *a}", "in.yaml") == [{"a": {"b": 1}, "c": {"b": 1}}]


def test_output_keeps_the_order_of_keys_and_has_literal_blocks_and_no_anchors():
    assert documents.write([OBJECT, {"a": OBJECT["metadata"], "b": OBJECT["metadata"]}]) == (
        f"{CLEAN}---\na:\n  name: café\nb:\n  name: café\n"
    )


def test_output_reads_back_the_same_here_and_in_a_yaml_1_1_parser():
    (tricky,) = documents.parse((HERE / "tricky.yaml").read_bytes(), "tricky.yaml")
    objects = [tricky, {text: text for text in awkward_text(3000)}, {"last": "a\n\n"}]
    written = documents.write(objects)
    assert documents.parse(written.encode(), "out.yaml") == objects
    assert list(yaml.safe_load_all(written)) == objects


def test_a_damaged_file_is_read_or_refused_and_nothing_else():
    draw = random.Random(8)
    samples = [(HERE / name).read_bytes() for name in ("tricky.yaml", "tricky.json")]
    refused = 0
    for _ in range(600):
        data = bytearray(draw.choice(samples))
        start = draw.randrange(len(data))
        data[start : start + draw.randint(0, 9)] = bytes(draw.choices(b"\n\r\t :-[]{}&*!%\"'\\<\xff\x00e9", k=2))
        try:
            json.dumps(documents.parse(bytes(data), "in.yaml"), allow_nan=False)
        except BadInput:
            refused += 1
    assert 100 < refused < 600


def test_nesting_may_reach_the_limit_but_not_pass_it_even_through_aliases():
    def nested(depth, inside=""):
        return "[" * depth + inside + "]" * depth

    for template in ('{{"a": {}}}', "a: {}"):
        assert documents.parse(template.format(nested(99)).encode(), "in.yaml")
        with pytest.raises(BadInput, match="limit of 100 levels"):
            documents.parse(template.format(nested(100)).encode(), "in.yaml")
    chain = f"a: &a {nested(33)}\nb: &b {nested(33, '*a')}\nc: "
    assert documents.parse((chain + nested(33, "*b")).encode(), "in.yaml")
    with pytest.raises(BadInput, match="limit of 100 levels"):
        documents.parse((chain + nested(34, "*b")).encode(), "in.yaml")


def bomb(shape):
    return "a0: &a0 {x: lol}\n" + "".join(f"a{n + 1}: &a{n + 1} {shape.replace('@', f'*a{n}')}\n" for n in range(40))


PAST_A_LIMIT = {
    "aliases": (bomb("[@, @, @, @, @, @, @, @, @]"), "aliases expand to more than the limit of 4,194,304 bytes"),
    "merges": (bomb("{a: {<<: @}, b: {<<: [@, @]}}"), "aliases expand"),
    "long alias": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 100_000}]", "aliases expand"),
    "deep YAML": ("a: " + "[" * 1_000_000, "deeper than the limit of 100 levels"),
    "deep JSON": ('{"a":' * 1_000_000, "deeper than the limit of 100 levels"),
    "endless": (None, "larger than the limit of 32 MiB"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(tmp_path, case):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    content, message = PAST_A_LIMIT[case]
    (tmp_path / "in.yaml").write_text(content or "")
    command = [TRIALHOOK, "preview", str(tmp_path / "in.yaml") if content else "/dev/zero"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), preexec_fn=cap)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
