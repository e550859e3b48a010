import os
import shutil
import subprocess
import sys
from pathlib import Path

import bvs

KERNEL = """
from bvs._numeric.compilation import kernel
from bvs._numeric.constant import VALUE

@kernel
def value():
    return VALUE
"""


def test_the_cache_is_reused_until_another_file_changes(tmp_path):
    package = Path(shutil.copytree(Path(bvs.__file__).parent, tmp_path / "bvs", ignore=shutil.ignore_patterns("__py*")))
    (package / "_numeric" / "example.py").write_text(KERNEL)

    def run(constant):
        (package / "_numeric" / "constant.py").write_text(f"VALUE = {constant}\n")
        command = [sys.executable, "-c", "from bvs._numeric.example import value; print(value())"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        return int(done.stdout), "compiling" in done.stderr

    assert [run(1), run(1), run(22)] == [(1, True), (1, False), (22, True)]
