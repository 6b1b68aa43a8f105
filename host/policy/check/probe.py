"""Exits with 86 if this Python would import one of a repository's modules from another worktree."""
import os
import sys
from importlib import util


def read(name):
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), name), "rb") as file:
        return [os.fsdecode(entry) for entry in file.read().split(b"\0")]


checkout, *others = read("sluice-places")
files = set(read("sluice-files"))
for name in sorted({part for file in files for part in file[: -len(".py")].split("/")}):
    spec = util.find_spec(name) if name.isidentifier() and name not in sys.modules else None
    places = [] if spec is None else [spec.origin] if spec.has_location else list(spec.submodule_search_locations or [])
    for place in map(os.path.realpath, places[:1]):
        for root in others:
            own = place[len(root) + 1:].replace(os.sep, "/")
            if place.startswith(root + os.sep) and (own in files or any(file.startswith(own + "/") for file in files)):
                print("%s would be imported from %s" % (name, place))
                sys.exit(86)
