"""Serves a folder on loopback, as a web server and as enough of S3, with latency and faults. Its folders are buckets.

The tests use it too. It checks no signature.
"""

import argparse
import asyncio
import contextlib
import socket
import ssl
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

PAGE = 1000
TIME = "<LastModified>2020-01-01T00:00:00Z</LastModified>"


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: dict[str, str]
    # The bytes of the object in the answer.
    sent: int = 0


def etag(path: Path) -> str:
    about = path.stat()
    return f'"{about.st_mtime_ns:x}-{about.st_size:x}"'


def head(status: int, length: int, more: str = "") -> bytes:
    return f"HTTP/1.1 {status} -\r\nContent-Length: {length}\r\n{more}\r\n".encode()


class Server:
    """`fault` gives for a request None, a status, a URL to redirect to, `reset`, `short`, `stall` or `no ranges`."""

    def __init__(self, root: Path, latency: float = 0, tls: ssl.SSLContext | None = None) -> None:
        self.tls = tls
        self.root = root
        self.latency = latency
        self.fault: Callable[[Request], int | str | None] = lambda _: None
        self.requests: list[Request] = []
        self.waiting = self.most_waiting = 0
        self.socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.host = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    async def serve(self, stop: asyncio.Event) -> None:
        server = await asyncio.start_server(self.converse, sock=self.socket, backlog=1024, ssl=self.tls)
        await stop.wait()
        server.close()

    def __enter__(self) -> "Server":  # noqa: PYI034 (`Self` needs Python 3.11)
        started = threading.Event()

        async def serve() -> None:
            loop, stop = asyncio.get_running_loop(), asyncio.Event()
            self.stop = lambda: loop.call_soon_threadsafe(stop.set)
            started.set()
            await self.serve(stop)

        self.thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        self.thread.start()
        started.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.thread.join()

    def sent(self) -> int:
        return sum(request.sent for request in self.requests)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                method, target, _ = first.split()
                headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
                url = urlsplit(target)
                self.requests.append(request := Request(method, unquote(url.path), url.query, headers))
                self.waiting += 1
                self.most_waiting = max(self.most_waiting, self.waiting)
                await asyncio.sleep(self.latency)
                self.waiting -= 1
                fault = self.fault(request)
                if fault == "stall":
                    await reader.read()
                    break
                if fault == "reset":
                    writer.get_extra_info("socket").setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                    )
                    writer.transport.abort()
                    break
                start, body = self.answer(request, fault)
                writer.write(start)
                if method != "HEAD":
                    writer.write(body[: len(body) // 2] if fault == "short" else body)
                await writer.drain()
                if fault == "short":
                    break
        writer.close()

    def answer(self, request: Request, fault: int | str | None) -> tuple[bytes, bytes]:
        path = self.root / request.path.lstrip("/")
        if isinstance(fault, int):
            # As S3 does, it repeats what it was sent.
            body = repr(request).encode()
            return head(fault, len(body)), body
        if fault and fault.startswith("http"):
            return head(302, 0, f"Location: {fault}\r\n"), b""
        if "list-type" in request.query:
            body = self.listing(path, {name: values[0] for name, values in parse_qs(request.query).items()})
            return head(200, len(body)), body
        if not path.is_file():
            return head(404, 0), b""
        size = path.stat().st_size
        about = f"ETag: {etag(path)}\r\nLast-Modified: Wed, 01 Jan 2020 00:00:00 GMT\r\n"
        status, first, end = 200, 0, size
        if "range" in request.headers and fault != "no ranges":
            first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
            if first >= size:
                return head(416, 0, f"{about}Content-Range: bytes */{size}\r\n"), b""
            status, end = 206, min(last + 1, size)
            about += f"Content-Range: bytes {first}-{end - 1}/{size}\r\n"
        request.sent = 0 if request.method == "HEAD" else end - first
        with path.open("rb", buffering=0) as file:
            file.seek(first)
            return head(status, end - first, about), file.read(request.sent)

    def listing(self, bucket: Path, query: dict[str, str]) -> bytes:
        prefix, first = query.get("prefix", ""), int(query.get("continuation-token", 0))
        paths = sorted((bucket / prefix).iterdir()) if (bucket / prefix).is_dir() else []
        parts = [f"<NextContinuationToken>{first + PAGE}</NextContinuationToken>"] * (len(paths) > first + PAGE)
        for path in paths[first : first + PAGE]:
            key = escape(prefix + path.name)
            about = f"<Key>{key}</Key>{TIME}<ETag>{etag(path)}</ETag><Size>{path.stat().st_size}</Size>"
            folder = f"<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>"
            parts.append(folder if path.is_dir() else f"<Contents>{about}</Contents>")
        return f"<ListBucketResult>{''.join(parts)}</ListBucketResult>".encode()


def environment(url: str) -> dict[str, str]:
    """Dummy keys and that endpoint, so that no client asks anything beyond loopback."""
    return {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_S3": url,
        "AWS_METADATA_ENDPOINT": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--latency", type=float, default=0, help="in seconds")
    arguments = parser.parse_args()
    server = Server(arguments.root, arguments.latency)
    print(server.url, flush=True)
    asyncio.run(server.serve(asyncio.Event()))


if __name__ == "__main__":
    main()
