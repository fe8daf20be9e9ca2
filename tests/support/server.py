"""A server on the loopback interface, for the tests of live sources."""

import contextlib
import itertools
import socketserver
import threading

import pytest

SECRET = "hunter2"
MJPEG = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n"


def send_file(connection, data):
    ranges = [line for line in connection.lines if line.startswith("Range: bytes=")]
    start = int(ranges[0].partition("=")[2].partition("-")[0]) if ranges else 0
    head = f"HTTP/1.0 206 OK\r\nContent-Range: bytes {start}-{len(data) - 1}/{len(data)}\r\n\r\n"
    connection.wfile.write(head.encode() + data[start:])


@pytest.fixture(name="serve")
def serve_fixture(monkeypatch):
    """Start a server that calls ``respond(connection, number)``, and return its address with a password."""
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    servers, stopped = [], threading.Event()

    def start(respond, scheme="http", path="stream"):
        numbers = itertools.count()

        class Handler(socketserver.StreamRequestHandler):
            def request_lines(self):
                return list(iter(lambda: self.rfile.readline().decode().strip(), ""))

            def handle(self):
                self.lines, self.stopped = self.request_lines(), stopped
                with contextlib.suppress(OSError):
                    respond(self, next(numbers))

        servers.append(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"{scheme}://admin:{SECRET}@127.0.0.1:{servers[-1].server_address[1]}/{path}"

    yield start
    stopped.set()
    for server in servers:
        server.shutdown()
        server.server_close()
