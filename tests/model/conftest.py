import json

import pytest

from xnorforge.tools.cli import main


@pytest.fixture
def run(capsys):
    """Runs a command line, and gives its JSON."""

    def call(*words, status=0):
        assert main([*map(str, words), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return call
