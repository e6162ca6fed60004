format: 1
name: earliest
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: The earliest shot first.
command: pvtg-bench run earliest --data custom --thumbnails --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: earliest
  protocol: open
  seed: 0
  thumbnails: true
