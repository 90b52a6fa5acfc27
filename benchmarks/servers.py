"""Starts a Gradio server in a process of its own, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil


@dataclass
class Server:
    url: str
    process: psutil.Process
    folder: Path

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def disk_megabytes(self) -> float:
        return sum(path.stat().st_size for path in self.folder.rglob("*.*")) / 1e6


@contextmanager
def running(*module: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder:
        settings = {
            "GRADIO_SERVER_NAME": "127.0.0.1",
            "GRADIO_SERVER_PORT": str(port),
            "GRADIO_TEMP_DIR": folder,
            "GRADIO_ANALYTICS_ENABLED": "False",
            "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(10**9),  # the bare page gets the app's saving
        }
        command = [sys.executable, "-m", *module]
        child = subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL)
        try:
            url = f"http://127.0.0.1:{port}"
            _wait_for(url, port, child)
            yield Server(url, psutil.Process(child.pid), Path(folder))
        finally:
            child.kill()
            child.wait()


def _wait_for(url: str, port: int, child: subprocess.Popen) -> None:
    deadline = time.monotonic() + 300
    while child.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                httpx.get(f"{url}/config", timeout=60).raise_for_status()
                return
        time.sleep(0.05)
    raise RuntimeError("The server did not start.")


def ask_over_http(client: httpx.Client, name: str, photo: bytes, question: str) -> str:
    """Upload, call /ask, and return the reply's JSON text."""
    path = client.post("/gradio_api/upload", files={"files": (name, photo)}).json()[0]
    data = [{"path": path, "meta": {"_type": "gradio.FileData"}}, question]
    event = client.post("/gradio_api/call/ask", json={"data": data}).json()["event_id"]
    stream = client.get(f"/gradio_api/call/ask/{event}").text
    if "event: complete" not in stream:
        raise RuntimeError(stream)
    return stream.rsplit("data: ", 1)[1]
