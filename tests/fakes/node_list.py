"""A real camera's nodes, from the list that simple_pyspin writes of it."""

import ast
import re

from tests.fakes.genicam import Node

_BLANK = {"bool": False, "int": 0, "float": 0.0, "string": ""}


def read_nodes(path):
    """Each node with the value, range, entries and access that it has after power-on."""
    nodes = {}
    text = path.read_text(encoding="utf-8")
    for name, kind, body in re.findall(r"^`(\w+)` : `(\w+)`(.*?)(?=\n\n)", text, re.S | re.M):
        facts = dict(re.findall(r"- (?:default )?(access|value|range|unit): (.*)", body))
        entries = re.findall(r"`'?(\w+)'?`", body.partition("possible values:")[2])
        first = entries[0] if entries else _BLANK[kind]
        value = ast.literal_eval(facts["value"].strip("` ")) if "value" in facts else first
        low, high = map(ast.literal_eval, facts.get("range", "0 - 0").split(" - "))
        nodes[name] = Node(
            value, low=low, high=high, entries=entries, locked=facts["access"] == "read only"
        )
        nodes[name].available = facts["access"] != "not available"
        nodes[name].unit = facts.get("unit", "")
    return nodes
