"""What one fit's residuals and design say about its assumptions."""

from simlab.diagnostics.diagnosis import Check, Diagnosis
from simlab.diagnostics.order import sorted_by_response
from simlab.diagnostics.reliance import Reliance
from simlab.diagnostics.span import hat, left_over

__all__ = ["Check", "Diagnosis", "Reliance", "hat", "left_over", "sorted_by_response"]
