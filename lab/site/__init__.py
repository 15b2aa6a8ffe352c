"""The reference site: two farms and eight lineages, with years of history."""

from lab.site.builder import build

__all__ = ["build"]
