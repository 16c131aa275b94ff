"""A step's container, and the init container that writes its script, as Tekton's controller makes them."""

import base64

from tests.support.objects import container

LABELS = {"tekton.dev/taskRun": "fit"}
SCRIPT_FILE = "/tekton/scripts/script-1-9l9zj"


def step(program, *arguments, run="/tekton/run", entrypoint=("/tekton/bin/entrypoint",)):
    flags = ["-wait_file", f"{run}/0", "-post_file", f"{run}/1", "-termination_path", "/tekton/termination"]
    return container(name="step-train", command=[*entrypoint], args=[*flags, "-entrypoint", program, "--", *arguments])


def with_shebang(script):
    return script if script.startswith("#!") else f"#!/bin/sh\nset -e\n{script}"


def script_writer(script):
    scripts = {"/tekton/scripts/script-0-mz4c7": "exec git clone example", SCRIPT_FILE: script}
    text = "".join(
        f'scriptfile="{file}"\ntouch ${{scriptfile}} && chmod +x ${{scriptfile}}\n'
        f"cat > ${{scriptfile}} << '_EOF_'\n{base64.b64encode(with_shebang(each).encode()).decode()}\n_EOF_\n"
        '/tekton/bin/entrypoint decode-script "${scriptfile}"\n'
        for file, each in scripts.items()
    )
    return container(name="place-scripts", command=["sh"], args=["-c", text])
