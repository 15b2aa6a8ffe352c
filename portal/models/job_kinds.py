from enum import StrEnum


class JobKind(StrEnum):
    """workers/jobs has a file of each name."""

    SYNC = "sync"
    SELF_TEST = "self_test"
    NEW_VERSION = "new_version"
    CAPTURE = "capture"
    SCAN = "scan"
    COMPARE = "compare"
    FREEZE = "freeze"
    PLAN = "plan"
    APPLY = "apply"
    RELEASE = "release"
    ROLL_BACK = "roll_back"
    DISCARD = "discard"
    CHECK_ROLLOUT = "check_rollout"
    CLEAN_UP = "clean_up"
    PREFLIGHT = "preflight"
    TRIAL_CAPTURE = "trial_capture"
    REVERT = "revert"
    OVERRIDE = "override"
    MERGE = "merge"
    DELETE_VERSION = "delete_version"
    DESCRIBE = "describe"
    ASSIGN = "assign"
    BRANCH = "branch"
    REPLICATE = "replicate"
    CHECK_STORES = "check_stores"
    KEEP_TEXTS = "keep_texts"
    READ_SERVICES = "read_services"
    PREVIEW_SERVICE_RIGHTS = "preview_service_rights"
    SET_SERVICE_RIGHTS = "set_service_rights"
    CONTROL_SERVICE = "control_service"
    RECLASSIFY = "reclassify"
    FIND_DONORS = "find_donors"
    FETCH_FILE = "fetch_file"
    REPAIR_PARENT = "repair_parent"


# These only read a farm. No other is ever started again without a person.
REPEATABLE = frozenset(
    {
        JobKind.SYNC,
        JobKind.SELF_TEST,
        JobKind.CAPTURE,
        JobKind.SCAN,
        JobKind.COMPARE,
        JobKind.FREEZE,
        JobKind.KEEP_TEXTS,
        JobKind.CHECK_STORES,
        JobKind.PLAN,
        JobKind.CHECK_ROLLOUT,
        JobKind.CLEAN_UP,
        JobKind.PREFLIGHT,
        JobKind.READ_SERVICES,
        JobKind.PREVIEW_SERVICE_RIGHTS,
        JobKind.RECLASSIFY,
        JobKind.FIND_DONORS,
        JobKind.FETCH_FILE,
    }
)
