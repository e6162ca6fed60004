"""Song et al. (2016), "To Click or Not To Click". docs/clickornot.md lists the steps."""
