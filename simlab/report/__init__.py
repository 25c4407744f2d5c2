"""What every command returns, and each way to show or save it."""

from simlab.report.report import Report, check_listable, short, source_name
from simlab.report.sections import Listing, Section

__all__ = ["Listing", "Report", "Section", "check_listable", "short", "source_name"]
