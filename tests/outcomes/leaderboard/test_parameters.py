import json
import re

import pytest

from webhook.contract.parameters import parameters_of, read_parameters

SECRET = "hunter2hunter2hunter2xyz"


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def test_variables_and_arguments_are_kept_as_they_were_written():
    referenced = {"name": "DATA", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}
    container = {
        "command": ["fit", "mnist", "s3://b/date=7", "--lr=$(LR)", "--seed", "010", "--amp", "model/optimizer=adam"],
        "args": ["--in=$(DATA)"],
        "env": [*env(LR="1e-3", HOME_DIR="$$HOME", TRIAL_GPUS="1", PYTHONUNBUFFERED="1"), referenced],
    }
    assert parameters_of(container) == [
        ("LR", "1e-3", "LR=1e-3"),
        ("HOME_DIR", "$HOME", "HOME_DIR=$HOME"),
        ("#1", "fit", "fit"),
        ("#2", "mnist", "mnist"),
        ("#3", "s3://b/date=7", "s3://b/date=7"),
        ("--lr", "1e-3", "--lr=1e-3"),
        ("--seed", "010", "--seed 010"),
        ("--amp", "true", "--amp"),
        ("model/optimizer", "adam", "model/optimizer=adam"),
        ("--in", "$(DATA)", "--in=$(DATA)"),
    ]


@pytest.mark.parametrize("script", ["rm -f /etc/x; fit --lr=1", "X=1 && fit", "cd /app\nfit --lr 1", "fit 'unclosed"])
def test_a_shell_script_is_one_parameter_that_holds_only_its_hash(script):
    found, other = (read_parameters({"command": ["/bin/bash", "-ec", each]}) for each in (script, f"{script}2"))
    assert found == {"#script": re.fullmatch("script:[0-9a-f]{8}", found["#script"])[0], "#1": "/bin/bash"}
    assert found != other


@pytest.mark.parametrize(
    "container",
    [
        {"command": ["sh", "-c", "echo plum | docker login --password-stdin && fit"]},
        {"command": ["sh", "-c", "fit # with plum"]},
        {"command": ["sh", "-c", "mysql -u me -pplum db"]},
        {"command": ["sh", "-c", "exec bash -c 'unlock plum'"]},
        {"command": ["mysql", "-pplum"]},
        {"command": ["docker", "login", "-u", "me", "-p", "plum"]},
        {"command": ["python", "-c", "connect('plum')"]},
        {"command": ["run", "--steps=unlock plum && fit"]},
        {"command": ["run", "unlock plum\nfit"]},
        {"command": ["sh", "-c", "$(SCRIPT)"], "env": env(SCRIPT="unlock plum; fit")},
    ],
)
def test_no_script_and_no_password_of_a_known_program_is_kept(container):
    assert "plum" not in json.dumps(parameters_of(container))


def test_a_swept_variable_is_never_masked_nor_an_option_that_repeats_it():
    container = {"env": env(HF_TOKEN=SECRET, API_KEY="b"), "args": ["--password=$(HF_TOKEN)"]}
    found = read_parameters(container, ["HF_TOKEN"])
    assert found == {"HF_TOKEN": SECRET, "API_KEY": "***", "--password": SECRET}


@pytest.mark.parametrize(
    "container",
    [
        *({"env": env(**{name: SECRET})} for name in ("HF_TOKEN", "PGPASSWORD", "WANDB_API_KEY", "myAuth", "DB_PASS")),
        {"env": env(API_KEY=SECRET, COPY="x$(API_KEY)"), "args": ["--header=$(API_KEY)"]},
        {"env": env(DATABASE=f"postgres://me:{SECRET}@db/x", REPO=f"https://{SECRET}@git/x")},
        {"env": env(CONFIG=json.dumps({"lr": 1, "api_key": SECRET}))},
        {"args": [f"--token={SECRET}", "--hf-token", SECRET, f"db.password={SECRET}", "--key", f"{SECRET}=="]},
        *({"env": env(**{name: SECRET})} for name in ("SSHPASS", "WANDBKEY", "SENTRY_DSN", "SLACK_WEBHOOK_URL")),
        {"env": env(DATABASE=f"postgres://me:{SECRET}/x@db/x")},
        {"command": ["wandb", "login", SECRET]},
        {"command": ["sh", "-c", f"curl -u me:{SECRET} x"]},
        {"args": ["--password", f"-{SECRET}"]},
        {"args": [f"https://b/x?date=7&X-Amz-Signature={SECRET}", "-H", f"Authorization: Bearer {SECRET}"]},
        {"command": ["sh", "-c", "fit --to $TOKEN"], "env": env(TOKEN=SECRET)},
        {"command": ["sh", "-c", f"MY_SECRET='a {SECRET}' fit --token \\\n {SECRET} hf_{SECRET}"]},
    ],
)
def test_what_looks_like_a_secret_is_masked(container):
    shown = json.dumps(parameters_of(container))
    assert "***" in shown
    assert "hunter2" not in shown


def test_what_only_sounds_like_a_secret_stays():
    words = ["--max_tokens=4096", "--tokenizer=gpt2", "--key_dim=64", "--author=me", "--token-dropout=0.1"]
    words += ["--image=docker://registry:5000/fit@sha256:0", "--bypass=true"]
    assert [each.written for each in parameters_of({"args": words})] == words


def test_parameters_are_bounded_and_a_long_one_keeps_both_ends():
    container = {
        "env": env(LONG=f"start{'x' * 9000}end", **{f"V{index}": "$(LONG)" * 9 for index in range(3000)}),
        "args": ["--lr=1", *(f"--o{index}=$(LONG)" for index in range(3000))],
    }
    found = read_parameters(container)
    assert (found["LONG"][:5], found["LONG"][-3:], len(found["LONG"]), found["--lr"]) == ("start", "end", 256, "1")
    assert len(json.dumps(found, ensure_ascii=False)) < 20_000


def test_only_the_first_variables_are_read():
    container = {"env": env(**{f"V{place}": "1" for place in range(1, 502)}), "args": ["--a=$(V500)", "--b=$(V501)"]}
    found = read_parameters(container)
    assert (found["--a"], found["--b"]) == ("1", "$(V501)")


def test_rank_is_a_parameter_unless_a_training_operator_set_it():
    assert read_parameters({"env": env(RANK="8")}) == {"RANK": "8"}
    assert read_parameters({"env": env(RANK="0", MASTER_ADDR="bert-master-0")}) == {}


@pytest.mark.parametrize("flags", [["-ce"], ["--login", "-euo", "pipefail", "-c"]])
def test_a_script_is_found_after_any_of_a_shells_options(flags):
    assert read_parameters({"command": ["bash", *flags, "rm -f x; fit"]})["#script"].startswith("script:")


def test_the_options_of_a_script_file_are_its_own():
    found = read_parameters({"command": ["bash", "-e", "run.sh", "-c", "big.yaml"]})
    assert (found["-c"], "#script" in found) == ("big.yaml", False)


def test_references_cannot_multiply_the_text_that_is_masked():
    copies = {f"COPY_{number}": "$(A)" * 64 for number in range(100)}
    assert list(read_parameters({"env": env(A="key=" * 64, **copies)})) == ["A", *list(copies)[:4]]
