MESSAGES = {
    3: "A field that was asked for does not exist.",
    17: "No vDisk is mapped.",
    44: "There is no such vDisk.",
    45: "There is no such server.",
    59: "The vDisk's file is missing.",
    60: "No server can serve the vDisk.",
    61: "This server does not have the current files of the vDisk.",
    85: "The server would not map the vDisk.",
    93: "There is no such store.",
    96: "The vDisk's file is in use by another process.",
    101: "A device is running the vDisk.",
    104: "The store has too little free space.",
    159: "The vDisk is in private mode.",
    160: "The vDisk already has a version in maintenance, merge or test.",
    163: "The vDisk is not in maintenance.",
    175: "That version is not valid here.",
    178: "The scheduled date is not in the future.",
    193: "The highest version is pending.",
    194: "These versions cannot be merged.",
    195: "Some servers lack the current files of the vDisk.",
    199: "The vDisk is mapped.",
}


class PvsRefusal(Exception):
    """PVS says no, with one of its return codes."""

    def __init__(self, code: int) -> None:
        super().__init__(MESSAGES[code])
        self.code = code
