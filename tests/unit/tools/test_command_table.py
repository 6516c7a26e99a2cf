import pytest
from typer.main import get_command

from rankboard_tools.cli import COMMANDS_BY_MODULE, create_app


@pytest.mark.parametrize("module_name", COMMANDS_BY_MODULE)
def test_command_table_lists_each_command_of_a_module(module_name):
    assert list(get_command(create_app([module_name])).commands) == COMMANDS_BY_MODULE[module_name]
