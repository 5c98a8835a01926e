"""Our own versions of the two experiments in the CMAX++ paper."""
