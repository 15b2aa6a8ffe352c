"""Serves a lab's servers as WinRM does: WS-Management over HTTPS, signed in to by NTLM."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lab.farm import Lab
from lab.server.certificates import Identity
from lab.server.listener import Listener
from lab.server.powershell import PowerShells
from lab.server.wsman import ShellService

WATCH_SECONDS = 0.05


@contextmanager
def serving(folder: Path | str, pwsh: Path | str, reuse: bool = True) -> Iterator[Lab]:
    """Serve every server of the lab in `folder`, those added later too, until the block ends.

    Without `reuse`, each command pays for a new process, as it does on Windows.
    """
    lab = Lab(folder)
    identity = Identity(lab)
    listeners: dict[str, Listener] = {}
    stopping = threading.Event()

    with ExitStack() as stack:
        powershells = stack.enter_context(closing(PowerShells(lab, Path(pwsh), reuse)))

        def listen_for_new_servers() -> None:
            for name in lab.read().servers.keys() - listeners.keys():
                service = stack.enter_context(closing(ShellService(lab, name, powershells)))
                listeners[name] = stack.enter_context(Listener(lab, name, identity, service))

        def watch() -> None:
            while not stopping.wait(WATCH_SECONDS):
                listen_for_new_servers()

        listen_for_new_servers()
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield lab
        finally:
            stopping.set()
            watcher.join()
