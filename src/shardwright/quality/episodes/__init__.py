"""Episodes in RLDS: which feature is what, and the faults that their steps can have."""
