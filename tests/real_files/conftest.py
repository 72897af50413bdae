import pytest
from typer.testing import CliRunner

from kinetrace.cli.app import app


@pytest.fixture
def run():
    """Runs the command in this process, and checks its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
