"""A real portal in processes of its own, and clients for it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import requests

ROOT = Path(__file__).resolve().parents[2]
ROLES = ("viewer", "operator", "approver", "admin")
PATIENCE = 240


def eventually(probe, patience=PATIENCE):
    began = time.monotonic()
    while not (found := probe()):
        waited = time.monotonic() - began
        assert waited < patience, "it never came to pass"
        time.sleep(min(0.2 + waited / 8, 1))  # asking takes CPU from what is waited for
    return found


def command(*words, **environment):
    """Arguments for subprocess, to run pvs-portal as a user would."""
    inherited = {name: it for name, it in os.environ.items() if not _is_setting(name)}
    return {
        "args": [sys.executable, "-m", "portal.cli", *map(str, words)],
        "env": {**inherited, "PYTHONPATH": str(ROOT), **environment},
        "text": True,
    }


def _is_setting(name):
    is_own = name.startswith("PVS_PORTAL_") and name != "PVS_PORTAL_TOOLS"
    return is_own or name in ("DATABASE_URL", "REDIS_URL", "PYTHONDONTWRITEBYTECODE")


def descendants(pid):
    """{pid: command line} of all that a process has started."""
    found = {}
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            for child in map(int, listing.read_text().split()):
                words = Path(f"/proc/{child}/cmdline").read_text().replace("\0", " ")
                found |= {child: words, **descendants(child)}
        except FileNotFoundError, ProcessLookupError:
            continue
    return found


class Portal:
    def __init__(self, verb, data, *options, **environment):
        self.data = data
        launch = command(verb, "--data", data, "--port", 0, *options, **environment)
        self.process = subprocess.Popen(**launch, stdout=subprocess.PIPE)
        self.greeting = ""
        while "Ctrl-C" not in self.greeting:
            line = self.process.stdout.readline()
            assert line, "the portal did not start"
            self.greeting += line
        self.url = re.search(r"http://\S+", self.greeting)[0]
        password = re.search(r"password (\S+)", self.greeting)
        self.password = password and password[1]
        self.environment = json.loads((data / "environment.json").read_text())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
        self.process.stdout.close()

    def kill(self, words):
        """SIGKILL those of the portal's own processes whose command line holds `words`."""
        doomed = [pid for pid, line in descendants(self.process.pid).items() if words in line]
        assert doomed
        for pid in doomed:
            os.kill(pid, signal.SIGKILL)

    def sql(self, query, *parameters):
        with psycopg.connect(self.environment["DATABASE_URL"], autocommit=True) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def manage(self, *words):
        return subprocess.run(**command("manage", "--data", self.data, *words), capture_output=True)

    def visitor(self, username=None, password=None):
        visitor = Visitor(self.url)
        visitor.get("/sign-in")
        if username:
            visitor.post("/sign-in", username=username, password=password or self.password)
        return visitor

    def client(self, username):
        page = self.visitor(username).post("/account", name="tests", days=1).text
        return Client(self.url, re.search(r"pvsp_[\w-]+", page)[0])


class Visitor:
    """A browser without scripts."""

    def __init__(self, url):
        self.url, self.session = url, requests.Session()

    def get(self, path, **options):
        return self.session.get(self.url + path, **options)

    def post(self, path, /, **fields):
        fields["csrfmiddlewaretoken"] = self.session.cookies["csrftoken"]
        return self.session.post(self.url + path, fields)


class Client:
    def __init__(self, url, token):
        self.url, self.token = f"{url}/api/v1", token

    def request(self, method, path, **options):
        url = path if path.startswith("http") else self.url + path
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(method, url, headers=headers, **options)

    def call(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def get(self, path, /, **query):
        return self.call("GET", path, params=query)

    def all(self, path, /, **query):
        page = self.get(path, **query)
        return page["items"] + (self.all(page["next"]) if page["next"] else [])

    def post(self, path, /, **body):
        return self.call("POST", path, json=body)

    def refused(self, status, path, /, **body):
        """The problem that a POST is answered with."""
        response = self.request("POST", path, json=body)
        assert response.status_code == status, response.text
        assert response.headers["Content-Type"] == "application/problem+json"
        return response.json()

    def wait(self, job_id):
        eventually(lambda: self.get(f"/jobs/{job_id}")["state"] not in ("queued", "running"))
        return self.get(f"/jobs/{job_id}")

    def do(self, path, /, **body):
        """Start a job and see it succeed. Gives the id of what it created."""
        started = self.post(path, **body)
        job = self.wait(started["job"]["id"])
        assert job["state"] == "succeeded", job
        return started.get("id")

    def fails(self, path, /, **body):
        """Start a job and see it fail. Gives its error."""
        job = self.wait(self.post(path, **body)["job"]["id"])
        assert job["state"] == "failed", job
        return job["error"]
