"""Text that a careless program would mangle, or obey."""

import random

NASTY = "\x1b]0;title\x07\x9b2J\u202e\r\n[bold red]x[/]\ud800"


def awkward_text(count):
    """Strings that a careless writer would leave unquoted or mangle."""
    draw = random.Random(5)
    numeric = "0011289_..-+eExob:fXB"
    marks = [*" \n\n\t\r-:#'\"a1.|>{}[],&*!%@`\\<=~?é😀\x85\u2028\ufeff\x00\x7f\xa0", "---", "...", "yes", "n", "<<"]
    return ["".join(draw.choices(draw.choice([numeric, marks]), k=draw.randint(0, 6))) for _ in range(count)]
