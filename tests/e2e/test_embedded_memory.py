"""Reading holds no more memory than the answer needs."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Server, new_org


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024


@pytest.mark.parametrize("query", [{}, {"tag": "large"}])
def test_listing_events_does_not_hold_their_payloads(tmp_path, query):
    with Server(tmp_path) as server:
        org = new_org(server)
        for _ in range(104):
            org.publish(data="x" * 262_000, tags=["large"])
        before = peak_megabytes(server)

        with ThreadPoolExecutor(16) as readers:
            pages = list(
                readers.map(lambda _: org.get("/v1/events", limit=100, **query), range(16))
            )

        assert [len(page["data"]) for page in pages] == [100] * 16
        # The payloads of one page alone are 26 MB.
        assert peak_megabytes(server) - before < 100
