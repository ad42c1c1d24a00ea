"""A small project, and ways to look at its output folder."""

import os

from tests.reference import flows_of, random_weights

LAYERS = {name: random_weights(seed, 24, 0.1) for seed, name in enumerate(["wheat", "steel"])}
IS_THOROUGH = bool(os.environ.get("TRIADS_THOROUGH"))  # kills at every step, and long random sequences


def write_flows(path, layers):
    flows_of(**layers).to_csv(path, index=False)
    return path


def contents(out, *, without=()):
    """The bytes of every file that a user sees, outside `previous/`."""
    names = (path.relative_to(out) for path in out.rglob("*") if path.is_file())
    return {
        name.as_posix(): (out / name).read_bytes()
        for name in names
        if name.parts[0] not in ("previous", *without) and not name.parts[0].startswith(".")
    }


def flip_bit(path, place, bit=0):
    content = bytearray(path.read_bytes())
    content[place] ^= 1 << bit
    path.write_bytes(content)
