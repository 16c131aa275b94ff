"""What the kubelet and the container runtime make of a container's command."""


def expand(text, env):
    """One pass from the left: $$ is $, a known $(NAME) is its value, and all else stays."""
    result, position = "", 0
    while position < len(text):
        if text.startswith("$$", position):
            result, position = result + "$", position + 2
        elif text.startswith("$(", position) and (end := text.find(")", position)) != -1:
            result, position = result + env.get(text[position + 2 : end], text[position : end + 1]), end + 1
        else:
            result, position = result + text[position], position + 1
    return result


def environment(container):
    env = {}
    for entry in container.get("env", ()):
        env[entry["name"]] = expand(entry["value"], env) if "value" in entry else "from-a-field"
    return env


def argv(container, entrypoint=(), cmd=()):
    env = environment(container)
    command, args = ([expand(word, env) for word in container.get(key, ())] for key in ("command", "args"))
    return command + args if command else [*entrypoint, *(args or cmd)]
