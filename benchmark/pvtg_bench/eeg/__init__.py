"""From EEG to highlights, as in appendix A.1 of the PVTG paper. docs/eegsvrec.md has the rules."""
