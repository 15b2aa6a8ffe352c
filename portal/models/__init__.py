from portal.models import services, stores
from portal.models.accounts import ApiToken, Role, User
from portal.models.audit import AuditEvent
from portal.models.comparisons import ChangeRow, ChangeSet, Comparison
from portal.models.farms import Device, Farm, Server, Store
from portal.models.findings import Acceptance, Finding
from portal.models.job_kinds import JobKind
from portal.models.jobs import Job, JobLock, JobState, LogLine
from portal.models.lineages import Environment, Lineage, Value
from portal.models.promotions import OperationRow, Plan, Promotion, PromotionKind, PromotionState
from portal.models.releases import Flag, Policy, Waiver
from portal.models.repairs import Donor, DonorSearch, Relation, Repair
from portal.models.rollouts import Presence
from portal.models.rules import SiteRule
from portal.models.snapshots import HandOver, HiveFile, Snapshot
from portal.models.store import Blob, Chunk, NamingKey
from portal.models.vdisks import Access, VDisk, Version

__all__ = [
    "Acceptance",
    "Access",
    "ApiToken",
    "AuditEvent",
    "Blob",
    "ChangeRow",
    "ChangeSet",
    "Chunk",
    "Comparison",
    "Device",
    "Donor",
    "DonorSearch",
    "Environment",
    "Farm",
    "Finding",
    "Flag",
    "HandOver",
    "HiveFile",
    "Job",
    "JobKind",
    "JobLock",
    "JobState",
    "Lineage",
    "LogLine",
    "NamingKey",
    "OperationRow",
    "Plan",
    "Policy",
    "Presence",
    "Promotion",
    "PromotionKind",
    "PromotionState",
    "Relation",
    "Repair",
    "Role",
    "Server",
    "SiteRule",
    "Snapshot",
    "Store",
    "User",
    "VDisk",
    "Value",
    "Version",
    "Waiver",
    "services",
    "stores",
]
