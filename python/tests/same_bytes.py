"""Checks that another build gives this one's bytes: same_bytes.py COMMAND..., such as an emulator and its binary."""

import subprocess
import sys
import tempfile
from pathlib import Path

from golden import STORED, golden_lines
from helpers import CONFIGS, EXPECTED, cli, save
from operator_examples import examples


def differences(command, scratch):
    """For each run, `None` or what the other build says of it."""

    def verdict(name, folder, inside=None):
        done = subprocess.run([*command, "verify", folder], capture_output=True, text=True, cwd=inside, check=False)
        return f"{name}: {done.stderr.strip()}" if done.returncode else None

    def compared(name, config, *data):
        out = tempfile.mkdtemp(dir=scratch)
        changes = ["--set", "data.on error=skip" if data else "data.limit=2"]
        try:
            cli("run", config, *data, "--output", out, *changes)
        except AssertionError as error:
            if "cannot be stacked" not in str(error):
                raise
            out = tempfile.mkdtemp(dir=scratch)
            cli("run", config, *data, "--output", out, *changes, "--set", "data.batch size=1")
        return verdict(name, out)

    yield from (verdict(release.name, "run", release) for release in STORED.iterdir())
    yield from (compared(path.name, path) for path in sorted(CONFIGS.glob("*.yaml")))
    configs = {*examples().values(), *(line["config"] for line in golden_lines() if len(line["config"]) < 200)}
    yield from (compared(config, save(scratch / "config.yaml", config)) for config in sorted(configs))
    for number, steps in enumerate(["[]", "[random resized crop: {size: 16}]"]):
        config = save(scratch / f"files-{number}.yaml", f"steps: {steps}\ndata: {{batch size: 1}}")
        yield compared(f"files through {steps}", config, EXPECTED / "files")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = list(differences(sys.argv[1:], Path(folder)))
    print(*filter(None, found), f"{found.count(None)} of {len(found)} runs have the same bytes", sep="\n")
    sys.exit(any(found))
