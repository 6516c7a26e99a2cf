from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from support.proxy import Proxy
from support.server_process import ServerProcess
from support.servers import reserve_port


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It keeps its port and its keys across a restart."""
    options = [f"--port={reserve_port()}", "--no-demo", "--no-send-webhooks"]
    with ServerProcess(tmp_path_factory.mktemp("server"), *options) as server:
        yield server


@pytest.fixture
def proxy(server):
    proxy = Proxy(urlsplit(server.info.url).port)
    proxy.url = f"http://127.0.0.1:{proxy.port}"
    yield proxy
    proxy.close()


@pytest.fixture
def create_board(server):
    def create_unique_board(**definition):
        server.create_board(board_id := uuid4().hex, **definition)
        return board_id

    return create_unique_board
