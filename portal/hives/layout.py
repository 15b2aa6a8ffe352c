"""Where the fields of a regf file lie. A record's offsets count from its cell's size field."""

PAGE = 4096  # the size of the base block, and the unit of a bin's size
NONE = 0xFFFFFFFF
MAX_BINS_SIZE = 2**31
MAX_DEPTH = 512
MAX_KEY_NAME = 256
MAX_VALUE_NAME = 16383
BACKSLASH = ord("\\")  # the one character that a key name cannot hold

HBIN = int.from_bytes(b"hbin", "little")
BIN_OFFSET = 4
BIN_SIZE = 8
BIN_TIME = 20
BIN_CELLS = 32

CELL_UNIT = 8
CELL_BODY = 4  # a record's signature, or bare data
NK, VK, SK, DB, LI, LF, LH, RI = (
    int.from_bytes(signature, "little") for signature in b"nk vk sk db li lf lh ri".split()
)

KEY_FLAGS = 6
KEY_PARENT = 20
KEY_SUBKEY_COUNT = 24
KEY_SUBKEY_LIST = 32
KEY_VALUE_COUNT = 40
KEY_VALUE_LIST = 44
KEY_SECURITY = 48
KEY_CLASS = 52
KEY_LONGEST_SUBKEY_NAME = 56
KEY_LONGEST_VALUE_NAME = 64
KEY_LONGEST_DATA = 68
KEY_NAME_SIZE = 76
KEY_CLASS_SIZE = 78
KEY_NAME = 80
KEY_IS_LINK = 0x10
KEY_IS_LATIN1 = 0x20
KEY_IS_HANDLE = 0x40  # a predefined handle, which is kept where the value count would be

LIST_COUNT = 6
LIST_ENTRIES = 8

VALUE_NAME_SIZE = 6
VALUE_DATA_SIZE = 8
VALUE_DATA = 12
VALUE_TYPE = 16
VALUE_FLAGS = 20
VALUE_NAME = 24
VALUE_IS_LATIN1 = 0x1
DATA_IS_INLINE = 0x80000000

SEGMENT_COUNT = 6
SEGMENT_LIST = 8
SEGMENT_SIZE = 16344
FIRST_MINOR_WITH_SEGMENTS = 4
FIRST_MINOR_WITH_LH = 5

SECURITY_DESCRIPTOR = 24
