import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from xnorforge.base.cache import cached
from xnorforge.base.errors import ToolError


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XNORFORGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


class Maker:
    calls = 0

    def __call__(self, folder):
        self.calls += 1
        time.sleep(0.02)
        (folder / "program").write_text("whole")
        (folder / "program").chmod(0o755)


def test_a_key_is_made_once_even_by_several_at_a_time():
    make = Maker()
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: cached("kind", ["a", b"b"], make), range(4)))
    assert make.calls == 1
    assert (folder / "program").read_text() == "whole"


def test_keys_that_join_to_the_same_text_differ():
    assert cached("kind", ["ab", "c"], Maker()) != cached("kind", ["a", "bc"], Maker())


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "program").write_text("wholf"),
        lambda folder: (folder / "program").unlink(),
        lambda folder: (folder / "program").chmod(0o644),
        lambda folder: (folder / "stray").touch(),
        lambda folder: (folder / ".seal").unlink(),
        lambda folder: shutil.copytree(cached("kind", ["b"], Maker()), folder, dirs_exist_ok=True),
    ],
)
def test_damage_is_a_miss(damage):
    make = Maker()
    damage(cached("kind", ["a"], make))
    assert (cached("kind", ["a"], make) / "program").read_text() == "whole"
    assert make.calls == 2


def test_a_killed_run_leaves_nothing_that_is_used_or_kept(root):
    script = (
        "import os; from xnorforge.base.cache import cached\n"
        "cached('kind', ['a'], lambda f: ((f / 'program').write_text('half'), os._exit(9)))"
    )
    assert subprocess.run([sys.executable, "-c", script], env=os.environ).returncode == 9
    assert list(root.glob("kind/*.draft*"))
    assert (cached("kind", ["a"], Maker()) / "program").read_text() == "whole"
    assert not list(root.glob("kind/*.draft*"))


def test_a_failure_leaves_no_entry(root):
    def fail(folder):
        (folder / "program").write_text("half")
        raise ToolError("it failed")

    with pytest.raises(ToolError, match="it failed"):
        cached("kind", ["a"], fail)
    assert not list(root.glob("kind/*/"))


def test_an_unusable_cache_names_the_remedy(root):
    root.touch()
    with pytest.raises(ToolError, match="XNORFORGE_CACHE"):
        cached("kind", ["a"], Maker())
