"""What one fit's residuals and design say about its assumptions."""

from simlab.diagnostics.diagnosis import Check, Diagnosis
from simlab.diagnostics.order import sorted_by_response
from simlab.diagnostics.reliance import Reliance

__all__ = ["Check", "Diagnosis", "Reliance", "sorted_by_response"]
