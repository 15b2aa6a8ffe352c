"""What a remote call can raise. Each message names the cause and the next step."""


class RemoteError(Exception):
    pass


class Unreachable(RemoteError):
    """No script was started, so nothing changed."""


class SignInRefused(RemoteError):
    pass


class CertificateRejected(RemoteError):
    pass


class DeadlinePassed(RemoteError):
    """The script was told to stop, and may have done any part of its work."""


class ConnectionLost(RemoteError):
    """The outcome is unknown: the script may have done any part of its work, or still run."""


class ScriptFailed(RemoteError):
    pass


class PvsError(RemoteError):
    def __init__(self, code: int, reported: str = "") -> None:
        super().__init__(code, reported)
        self.code = code
        self.reported = reported

    def __str__(self) -> str:
        advice = PVS_ADVICE.get(self.code, "PVS refused. Try the same step in the PVS console.")
        return f"{advice} (PVS error {self.code}{': ' if self.reported else ''}{self.reported})"


_DATABASE = "Check the SQL server and this PVS server's connection to it, then try again."
_MAPPING = "Try 'Mount vDisk' in the PVS console on that server."
_SERVICE = "Check the service account's rights and the server's Application event log."

PVS_ADVICE = {
    13: "The account has no access to the farm. Add it to a PVS administrator group.",
    17: "No vDisk is mapped on the server. Sync the farm, then try again.",
    22: "The account's PVS role does not allow this. Make it a farm or site administrator.",
    32: f"PVS cannot reach its database. {_DATABASE}",
    44: "PVS no longer has this vDisk. Sync the farm.",
    59: "A file of the vDisk is missing from the store. Copy it there from another server.",
    60: "No server can serve this vDisk. Check that one of its store's servers is up and has room.",
    61: "The server lacks a current copy of the vDisk. Replicate the store, then try again.",
    84: "The server lacks the driver that maps vDisks. Repair its PVS installation.",
    85: f"The server refused to map the vDisk. Check that nothing is using it. {_MAPPING}",
    86: "Windows denied access while mapping the vDisk. Make the account a local administrator.",
    87: f"The driver that maps vDisks failed. {_MAPPING} If that fails too, restart the server.",
    88: "The vDisk could not be unmapped. Close whatever has files open on it, then try again.",
    96: "PVS could not use the vDisk's files. Look for a stale lock or a program that holds them.",
    97: "A PVS server did not answer in time. Check its Stream Service, then sync the farm.",
    101: "Devices are using the vDisk. Shut them down, then try again.",
    104: "The store is out of space. Free some, or merge and delete old versions.",
    108: f"The Stream Service did not start. {_SERVICE}",
    109: f"The Stream Service did not stop. {_SERVICE}",
    119: f"PVS is running without its database. {_DATABASE}",
    159: "The vDisk is in private mode, which has no versions. Switch it to standard mode.",
    160: "The vDisk already has a version in Maintenance or Test. Release or delete that first.",
    163: "The version is not in Maintenance. Sync the farm to see its access.",
    175: "PVS has no such version, or does not allow this for it. Sync the farm.",
    177: "PVS is still working on this as a task. Wait for it to end, then sync the farm.",
    178: "The release date is not in the future. Choose a later one.",
    193: "The newest version is still pending. Wait for its release date, or clear that date.",
    194: "These versions cannot be merged. Release or delete any that is not in Production.",
    195: "Not every server has the version's file yet. Replicate the store, then try again.",
    199: "The vDisk is mapped on a server. Unmount it there, then try again.",
    222: "A device is set to boot a temporary version. Clear that in the PVS console first.",
}
