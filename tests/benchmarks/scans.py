"""Times the image checks at the size of a real installation, and at a tenth of it."""

from time import process_time

from lab.site.windows import formats
from portal import hives
from portal.changes.reader import Reader
from portal.formats import filelist
from portal.scans.flaws import find_flaw, sample_size
from portal.scans.image import scan_image
from portal.scans.subject import Subject
from tests.changes.images import Disk

FILES_PER_CLASS = 10
CONTENTS = {"dll": formats.binary("a.dll", "1"), "xml": formats.manifest("a", "1").encode()}


def installation(classes):
    """One COM server in a hundred has lost its file, so the earlier image is consulted too."""
    disk = Disk()
    for number in range(classes):
        folder = rf"\Program Files\Vendor{number % 100}\Part{number}"
        for file in range(FILES_PER_CLASS if number % 100 else 0):
            suffix = "xml" if file % 2 else "dll"
            disk.write(rf"{folder}\{file}.{suffix}", CONTENTS[suffix])
        server = rf"SOFTWARE\Classes\CLSID\{formats.guid(str(number))}\InprocServer32"
        disk.set(server, {"": rf"C:{folder}\0.dll"})
    return disk.image()


def run() -> None:
    hives.warm_up()
    row = "{:>8} {:>12} {:>22} {:>12}".format
    print(row("files", "COM servers", "inspect all files, s", "scan, s"))
    for classes in (1_500, 15_000):
        image = installation(classes)
        files = [it for it in filelist.entries(image.files.read()) if not it.is_folder]
        start = process_time()
        for file in files:
            assert not find_flaw(file, CONTENTS[file.path[-3:]][: sample_size(file)], "", None)
        inspected = process_time()
        found = scan_image(Subject(Reader(image), earlier=[Subject(Reader(image))]))
        times = f"{inspected - start:.2f}", f"{process_time() - inspected:.2f}"
        assert sum(it.kind == "missing_file" for it in found) == classes // 100
        print(row(f"{len(files):,}", f"{classes:,}", *times))
