"""The portal's public API, as one person uses it."""

import time
from typing import Any

import requests

Json = dict[str, Any]

ACTIVE = ("queued", "running")
POLL_SECONDS = 0.3
TIMEOUT_SECONDS = 60
JOB_MINUTES = 20


class SeedFailed(Exception):
    """Its text names the cause."""


class Client:
    def __init__(self, url: str, token: str) -> None:
        self._base = f"{url}/api/v1"
        self._session = requests.Session()
        self._session.trust_env = False  # a proxy could not reach loopback
        self._session.headers["Authorization"] = f"Bearer {token}"

    def get(self, path: str) -> Json:
        return self._send("GET", self._base + path)

    def all(self, path: str) -> list[Json]:
        page = self.get(path)
        items: list[Json] = page["items"]
        while page["next"]:
            page = self._send("GET", page["next"])
            items += page["items"]
        return items

    def by_name(self, path: str) -> dict[str, Json]:
        return {item["name"]: item for item in self.all(path)}

    def version_id(self, vdisk: str, number: int) -> int:
        versions = self.all(f"/vdisks/{self.by_name('/vdisks')[vdisk]['id']}/versions")
        ids: dict[int, int] = {version["number"]: version["id"] for version in versions}
        if number not in ids:
            raise SeedFailed(f"{vdisk} has lost version {number}. Start with a new data folder.")
        return ids[number]

    def post(self, path: str, **body: object) -> Json:
        return self._send("POST", self._base + path, body)

    def put(self, path: str, **body: object) -> Json:
        return self._send("PUT", self._base + path, body)

    def run(self, path: str, **body: object) -> Json:
        """Post, and wait until the job that this starts has succeeded."""
        reply = self.post(path, **body)
        self.finish(reply["job"])
        return reply

    def wait(self, job: Json) -> Json:
        gives_up_at = time.monotonic() + 60 * JOB_MINUTES
        while (job := self.get(f"/jobs/{job['id']}"))["state"] in ACTIVE:
            if time.monotonic() > gives_up_at:
                raise SeedFailed(
                    f"The job '{job['title']}' is still {job['state']} after {JOB_MINUTES} "
                    "minutes. The portal's jobs page shows what holds it up."
                )
            time.sleep(POLL_SECONDS)
        return job

    def finish(self, job: Json) -> None:
        job = self.wait(job)
        if job["state"] != "succeeded":
            raise SeedFailed(f"The job '{job['title']}' ended as {job['state']}. {job['error']}")

    def _send(self, method: str, url: str, body: Json | None = None) -> Json:
        try:
            response = self._session.request(method, url, json=body, timeout=TIMEOUT_SECONDS)
        except requests.RequestException as error:
            raise SeedFailed(f"The portal does not answer {method} {url}: {error}") from None
        if not response.ok:
            raise SeedFailed(f"{method} {url} gave {response.status_code}: {response.text[:1000]}")
        reply: Json = response.json()
        return reply
