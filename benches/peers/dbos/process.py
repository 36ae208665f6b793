"""The benchmarks' process on DBOS: `python process.py PORT [POSTGRESQL_URL]`."""

import json
import socket
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from dbos import DBOS

DATABASE = "dbos.sqlite"
MOST_AMOUNT = 500
SYNCHRONOUS_FULL = 2


@DBOS.step()
def add(amount: float, step: int) -> float:
    if amount >= MOST_AMOUNT:
        raise ValueError("The amount is too large.")
    return amount + step


@DBOS.workflow()
def run(order: str, amount: float, steps: int) -> dict[str, str | float]:
    total = amount
    for step in range(1, steps + 1):
        total = add(amount, step)
    return {"order": order, "total": total}


class Handler(BaseHTTPRequestHandler):
    """Answers a POST when its run is complete, and a GET with the number of runs that are stored as complete."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Buffered, so that an answer is one write.
    wbufsize = -1

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.answer(run(request["order"], request["amount"], request["steps"]))

    def do_GET(self) -> None:
        self.answer(len(DBOS.list_workflows(status="SUCCESS", load_input=False)))

    def answer(self, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response_only(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN


def sqlite_url() -> str:
    """Makes a database in WAL mode, as Stagehost's is. DBOS would leave it on the rollback journal."""
    with closing(sqlite3.connect(DATABASE)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA user_version = 1")
        if database.execute("PRAGMA synchronous").fetchone() != (SYNCHRONOUS_FULL,):
            sys.exit("This build of SQLite does not sync each commit by default.")
    return f"sqlite:///{DATABASE}"


def main() -> None:
    port, *given = sys.argv[1:]
    url = given[0] if given else sqlite_url()
    DBOS(config={"name": "refund", "system_database_url": url, "log_level": "WARNING"})
    DBOS.launch()
    Server(("127.0.0.1", int(port)), Handler).serve_forever()


if __name__ == "__main__":
    main()
