"""Records what a release's server replies and what its uploader sends. scripts/record-backup runs it.

Usage: record_release.py EXECUTABLE SERVER PREFIX, where SERVER holds only the demo.
"""

import base64
import gzip
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

Record = dict[str, Any]

SECTIONS = ["all", "uncovered", "lost", "excused", "functions", "unreported"]
CART = "def add(a, b):\n    return a + b\n\ndef refund(a):\n    return -a\n"


class Server:
    def __init__(self, url: str) -> None:
        self.url = url

    def send(
        self, method: str, route: str, body: bytes, headers: dict[str, str]
    ) -> tuple[int, str]:
        connection = HTTPConnection(urlsplit(self.url).netloc)
        connection.request(method, route, body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    def ask(self, route: str, fields: Record | None = None) -> Any:
        """Asks as the administrator, and leaves the server's address out of the reply."""
        headers = {
            "authorization": f"Bearer {os.environ['COVERLINE_ADMIN_TOKEN']}",
            "content-type": "application/json",
        }
        body = json.dumps(fields).encode() if fields else b""
        status, text = self.send("POST" if fields else "GET", route, body, headers)
        if status >= 300:
            sys.exit(f"{route}: {status}: {text}")
        return parsed(text.replace(self.url, ""))

    def api(self, route: str, **query: object) -> Record:
        route = with_query(f"/api/v2{route}", query)
        return {"route": route, "reply": self.ask(route)}

    def page(self, route: str, shows: str = "", **query: object) -> Record:
        route = with_query(route, query)
        if shows not in self.ask(route):
            sys.exit(f"{route} does not show {shows}")
        return {"route": route, "shows": shows}


def parsed(text: str) -> Any:
    return json.loads(text) if text.startswith("{") else text


def with_query(route: str, query: dict[str, object]) -> str:
    return f"{route}?{urlencode(query)}" if query else route


def repository_replies(server: Server) -> Iterator[Record]:
    """Asks only in ways whose answer does not depend on today's date."""
    home = "/demo/example/shop"
    for route in ["", "/1", "/1/builds", "/1/flaky", "/1/hotspots", "/1/audit"]:
        yield server.api(f"/repos{route}")
    yield server.api("/repos/1/trend", range="all")
    debt = server.api("/repos/1/debt", since="2000-01-01")
    yield debt | {"reply": {key: debt["reply"][key] for key in ["lines", "findings"]}}
    yield server.api("/owners/1")
    yield server.api("/owners/1/settings")
    yield server.page("/demo/example", "example/shop")
    yield server.api("/repos/1/compare", base="release/1.0", head="main")
    yield server.page(f"{home}/-/compare", base="release/1.0", head="main")
    yield server.page("/", "example/shop")
    yield server.page(home, "example/shop")
    for name in [
        "builds",
        "branches",
        "pulls",
        "flaky",
        "badge",
        "settings",
        "tokens",
        "audit",
    ]:
        yield server.page(f"{home}/-/{name}")
    yield server.api("/repos/1/history", path="src/stock.rs")
    yield server.page(f"{home}/-/history", filename="src/stock.rs")
    yield (pulls := server.api("/repos/1/pulls", all="true"))
    for pull in pulls["reply"]["pull_requests"]:
        yield (single := server.api(f"/repos/1/pulls/{pull['number']}"))
        yield server.page(f"{home}/-/pulls/{pull['number']}")
        del pull["open"], single["reply"]["open"]
    yield (branches := server.api("/repos/1/branches"))
    for branch in branches["reply"]["branches"]:
        figure = f"{branch['build']['coverage']:.0f}%"
        yield server.page(f"/repos{home}/badge.svg", figure, branch=branch["name"])


def build_replies(server: Server, route: str) -> Iterator[Record]:
    yield (summary := server.api(route))
    build = summary["reply"]
    yield server.page(route, "{covered} of {total}".format(**build["lines"]))
    for section in SECTIONS if build["comparison"] else []:
        yield server.api(f"{route}/changes", show=section)
        yield server.page(f"{route}/changes", show=section)
    yield server.api(f"{route}/findings")
    for name in ["files", "functions", "jobs", "deliveries"]:
        yield server.api(f"{route}/{name}")
        yield server.page(f"{route}/{name}")
    for flag in build["flags"]:
        yield server.api(f"{route}/files", flag=flag)
    for component in build["components"]:
        yield server.api(f"{route}/files", component=component)
    for job in build["jobs"]:
        yield server.api(f"{route}/jobs/{job['id']}")
        yield server.api(f"{route}/jobs/{job['id']}/files")
        yield server.page(f"{route}/jobs/{job['id']}")
    for kind in ["lcov", "cobertura"]:
        yield server.api(f"{route}/export", format=kind)
    yield (files := server.api(f"{route}/files", view="flat"))
    for path in (entry["path"] for entry in files["reply"]["entries"]):
        yield (file := server.api(f"{route}/file", path=path))
        number = file["reply"]["lines"][0]["number"]
        yield server.api(f"{route}/line", path=path, number=number)
        yield server.page(f"{route}/line", filename=path, number=number)
        yield server.page(f"{route}/source", filename=path)
        yield server.page(f"{route}/functions", filename=path)


def replies(server: Server) -> list[Record]:
    records = list(repository_replies(server))
    for build in server.ask("/api/v2/repos/1/builds")["builds"]:
        records += build_replies(server, f"/builds/{build['id']}")
    # Like replies compress well side by side.
    return sorted(records, key=lambda record: record["route"].split("/")[::-1])


def uploader_requests(server: Server, executable: str) -> list[Record]:
    records: list[Record] = []

    class Recorder(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            status, text = server.send(self.command, self.path, body, headers)
            del headers["authorization"], headers["host"]
            request = {"method": self.command, "route": self.path, "headers": headers}
            reply = {"status": status, "reply": parsed(text.replace(server.url, ""))}
            records.append(request | {"body": base64.b64encode(body).decode()} | reply)
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = relay

    recorder = HTTPServer(("127.0.0.1", 0), Recorder)
    threading.Thread(target=recorder.serve_forever, daemon=True).start()
    repo = {"forge": "github", "path": "acme/shop", "visibility": "private"}
    variables = {
        "PATH": os.environ["PATH"],
        "COVERLINE_SERVER": f"http://127.0.0.1:{recorder.server_port}",
        "COVERLINE_TOKEN": server.ask("/api/v2/repos", repo)["upload_token"],
    }
    with tempfile.TemporaryDirectory() as folder:
        upload_small_project(executable, Path(folder), variables)
    return records


def upload_small_project(
    executable: str, folder: Path, variables: dict[str, str]
) -> None:
    """Two parallel jobs on main, then a pull request that carries one and fails a gate."""

    def run(program: str, arguments: str, status: int = 0) -> None:
        command = [program, *arguments.split()]
        ran = subprocess.run(command, cwd=folder, env=variables, check=False)
        if ran.returncode != status:
            sys.exit(f"{arguments}: exit status {ran.returncode}")

    def commit(files: dict[str, str]) -> None:
        for path, text in files.items():
            (folder / path).write_text(text)
        run("git", f"add {' '.join(files)}")
        run("git", "-c user.name=Demo -c user.email=demo@example.com commit -qm Change")

    def upload(arguments: str, path: str, records: str) -> None:
        lines = [f"SF:{path}", *records.split(), "end_of_record", ""]
        (folder / "lcov.info").write_text("\n".join(lines))
        run(executable, f"upload lcov.info --parallel {arguments}")

    run("git", "init -q --initial-branch=main")
    commit({"cart.py": CART, "pay.py": "pay()\n", ".coverline.toml": "max_lost = 0\n"})
    adding = "FN:1,add FNDA:3,add BRDA:2,0,0,3 BRDA:2,0,1,0 DA:1,1 DA:2,3 DA:4,1"
    upload("--run 1 --flag unit", "cart.py", f"{adding} DA:5,1")
    upload("--run 1 --flag e2e --name shard", "pay.py", "DA:1,1")
    run(executable, "finish --run 1 --wait")
    run("git", "switch -qc topic")
    commit({"cart.py": CART + "\ndef total(a):\n    return sum(a)\n"})
    upload("--run 2 --pr 7 --flag unit", "cart.py", f"{adding} DA:5,0 DA:7,1 DA:8,0")
    run(executable, "finish --run 2 --pr 7 --carryforward e2e --wait", status=1)


def write(path: str, records: list[Record]) -> None:
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    Path(path).write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def main() -> None:
    executable, url, prefix = sys.argv[1:]
    server = Server(url)
    write(f"{prefix}.replies.jsonl.gz", replies(server))
    write(f"{prefix}.uploader.jsonl.gz", uploader_requests(server, executable))


if __name__ == "__main__":
    main()
