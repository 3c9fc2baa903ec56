import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from foci.cli.commands import app


class Command:
    """Runs `foci` in this process, in an empty folder."""

    def run(self, arguments, input=None, code=0):
        words = arguments.split() if isinstance(arguments, str) else arguments
        outcome = CliRunner().invoke(app, words, input, catch_exceptions=False)
        assert outcome.exit_code == code, outcome.output
        return outcome

    def summary(self, arguments):
        return " ".join(self.run(arguments).stdout.split())

    def json(self, arguments, input=None):
        return json.loads(self.run(f"{arguments} --json", input).stdout)

    def error(self, arguments):
        outcome = self.run(arguments, code=2)
        assert not outcome.stdout
        (message,) = outcome.stderr.splitlines()
        return message

    def write(self, name, content):
        Path(name).write_text(content, encoding="utf-8")

    def rows(self, name, separator=","):
        with open(name, encoding="utf-8", newline="") as text:
            return list(csv.DictReader(text, delimiter=separator))


@pytest.fixture
def foci(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = Command()
    command.write("line.csv", "name,x,y\na,0,0\nb,1,0\nc,10,0\nd,11,0\ne,20,0\n")
    return command
