import base64
import json
import random
import string
import urllib.parse

import pytest

from webhook.contract.masking import Masker, masked_value

HEX = "3f786850e387550fdab836ed7e6dc881de23001b"
RANDOM = "Zk3pQ9xW7bN2mT5vL8cR4yHd"


@pytest.mark.parametrize("encode", [str, json.dumps, repr, urllib.parse.quote_plus])
def test_a_secrets_value_is_removed_however_it_is_printed(encode):
    secret = 'plum"tree/é\\'
    assert "plum" not in Masker([secret]).mask(f"+ fit x{encode(secret)}y")
    assert Masker([secret]).mask(base64.b64encode(secret.encode()).decode()).strip("=") == "***"


def test_so_are_the_lines_and_the_values_of_a_secret_that_is_a_file():
    masker = Masker(["[default]\nlogin = plumtree\nsecond line\n", "postgres://me:peartree@db/x"])
    assert masker.mask("as plumtree, with peartree: second line") == "as ***, with ***: ***"


def test_a_very_short_value_is_removed_only_as_a_word():
    assert Masker(["1", ""]).mask("pin 1 loss=0.1 top1") == "pin *** loss=0.1 top1"


def test_the_last_lines_are_masked_before_they_are_cut():
    masker = Masker(["plumtree"])
    assert masker.last_lines("one\ntwo plumtree\r\n\nthree\n", 14) == ["two ***", "three"]
    assert masker.last_lines("first\nsay plumtree é!", 7) == ["*** é!"]


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("--use_wandb", HEX, "***"),
        ("--login", RANDOM, "***"),
        ("AWS", f"wJalr/{RANDOM}+x", "***"),
        ("--notify", f"https://chat.example/api/123/{RANDOM}", "https://chat.example/api/123/***"),
        ("--notify", "https://hooks.slack.com/services/T0/B0/XXXX", "https://hooks.slack.com/***"),
        ("--ping", "https://ping.example/0b1c9e3f-2a5d-4b1c-9e3f-2a5d0b1c9e3f", "https://ping.example/***"),
        ("--notify", f"https://chat.example/send?x={RANDOM}", "https://chat.example/send?x=***"),
        ("DB_PASSWORD", "letmein", "***"),
        ("--api-key", "1234", "***"),
        ("--set", "sort_key=a,password=letmein", "sort_key=a,password=***"),
        ("MY_KEY", "s3cr3t", "***"),
        ("--note", "mysql -u me -pletmein db", "mysql -u me -p*** db"),
    ],
)
def test_a_secret_is_masked_by_its_shape_or_its_name(name, value, shown):
    assert masked_value(name, value) == shown


@pytest.mark.parametrize(
    "written",
    [
        *("TOKEN_BUDGET=100000", "--label_key=species", "--sort_key=val/top1", "--eos_token=<|im_end|>"),
        *("--secret_name=my-hub", "--use_auth_token=true", "--first_pass=greedy", "--credentials=/etc/hub/key.json"),
        *(f"{name}={HEX}" for name in ("--commit", "GIT_SHA", "--model_revision", "--data-digest")),
        f"--base=registry/fit@sha256:{HEX}",
        f"--code=https://github.com/a/b/tree/{HEX}/src",
        f"--code=git+https://github.com/a/b.git@{HEX}",
        f"--weights=/cache/snapshots/{HEX}/model.bin",
        "--model=meta-llama/Meta-Llama-3.1-8B-Instruct",
        "--head=Wav2Vec2ForSequenceClassification",
        "--arch=vit_base_patch16_224.augreg2_in21k_ft_in1k",
        "--data=hf_wikitext_dataset_cleaned",
        "--out=/runs/0b1c9e3f-2a5d-4b1c-9e3f-2a5d0b1c9e3f",
    ],
)
def test_a_hyperparameter_stays(written):
    name, _, value = written.partition("=")
    assert (masked_value(name, value), Masker().mask(written)) == (value, written)


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, string.hexdigits[:16]])
def test_nearly_every_random_key_is_masked_under_any_name(alphabet):
    draw = random.Random(0)
    keys = ["".join(draw.choices(alphabet, k=32)) for _ in range(1000)]
    assert sum(masked_value("--x", key) == "***" for key in keys) >= 990


@pytest.mark.parametrize("unit", ["key=", "key:", "key=a "])
def test_a_flood_of_suspect_names_is_masked_rather_than_judged(unit):
    masked = Masker().mask(unit * 10_000 + " password=letmein")
    assert (masked.startswith(unit * 200), unit * 202 in masked, "letmein" in masked) == (True, False, False)
