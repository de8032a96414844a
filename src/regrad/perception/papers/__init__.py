"""The methods of the REGRAD paper and of PFN, which are the yardsticks for the defaults."""
