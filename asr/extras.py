"""Telling a user how to add an optional part."""

import re
from collections import defaultdict

_REQUIREMENT = re.compile(r"""(?P<wanted>(?P<name>[\w.-]+)[^;]*?) *; extra == ['"](?P<extra>\w+)['"]""")


def advice(module: str) -> str | None:
    """How to install the extra that provides a missing module, if one does.

    The packages are named outright. That works for a wheel, a git URL and a clone alike, and leaves the rest alone.
    """
    from importlib.metadata import requires  # Imported late: only a failing command needs it.

    package = module.partition(".")[0]
    extras: dict[str, dict[str, str]] = defaultdict(dict)
    for found in filter(None, map(_REQUIREMENT.fullmatch, requires("auricle") or ())):
        extras[found["extra"]][found["name"].replace("-", "_")] = f'"{found["wanted"]}"'
    for extra, wanted in extras.items():
        if package in wanted and extra != "dev":
            return f"this needs {package}, from the {extra} extra: run `pip install {' '.join(wanted.values())}`"
    return None
