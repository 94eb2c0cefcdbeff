"""Damaged files give errors, never tracebacks. MUTATIONS sets how many are tried of each format."""

import os
import random
import re
import shutil
from contextlib import suppress

import pytest

from sewerlens import compare, convert, grade
from sewerlens.core.errors import SewerLensError
from support.exchange import FORMATS, write_log

_ODD = (
    *(b"", b"-1", b"0", b"1e999", b"nan", b"9" * 40, b"999999999", b"1,5", b"\xb2", b'"', b"\0"),
    *(b"\n", b"#Z\n", b"#C=", b"#A3=\n", b"<a b='1'/>", b"&x;", b"BCE", b"C1", b"31.02.2020"),
    *(b"99:99:99", b"|", b"A/B", b"\xff\xfe", b"x" * 300, b"13/13/2020"),
)


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        at, kind = rng.randrange(len(data) + 1), rng.random()
        values = list(re.finditer(rb"(?<=[>,=])[^<>,\r\n]*(?=</|[,\r])", data))
        lines = data.splitlines(keepends=True)
        if kind < 0.6 and values:
            value = rng.choice(values)
            data = data[: value.start()] + rng.choice(_ODD) + data[value.end() :]
        elif kind < 0.8 and lines:
            lines[rng.randrange(len(lines))] = rng.choice((b"", rng.choice(lines)))
            data = b"".join(lines)
        else:
            data = data[:at] + (rng.randbytes(2) + data[at + 1 :] if kind < 0.95 else b"")
    return data


@pytest.mark.parametrize("name", FORMATS)
def test_no_damage_gives_a_traceback(tmp_path, name):
    rng = random.Random(name)
    clean = convert(write_log(tmp_path), name, tmp_path / "clean").path
    source = tmp_path / "damaged"
    refused = 0
    for number in range(int(os.getenv("MUTATIONS", "60"))):
        file = source
        if clean.is_dir():
            shutil.copytree(clean, source, dirs_exist_ok=True)
            file = rng.choice(sorted(source.iterdir()))
        file.write_bytes(mutated((file if clean.is_dir() else clean).read_bytes(), rng))
        try:
            refused += bool(grade(source, rng.choice(("isybau", "pacp"))).errors)
        except SewerLensError:
            refused += 1
            continue
        to = rng.choice((*FORMATS, "gpkg"))
        with suppress(SewerLensError):
            convert(source, to, tmp_path / f"out.{to}", crs="EPSG:25832")
        if number % 4 == 0:
            compare(source, clean, tmp_path / "compared")
    assert 0 < refused < number
