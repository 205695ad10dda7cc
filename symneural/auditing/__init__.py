"""Find what to mend in labelled data. `findings` gathers what `doubts`, `shortcuts` and `data.duplicates` find."""

from .findings import audit

__all__ = ["audit"]
