"""The pages that participants see. The rules are in `study.participant`."""
