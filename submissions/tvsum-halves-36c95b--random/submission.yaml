format: 1
name: random
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: Shots in random order.
command: pvtg-bench run random --data custom --thumbnails --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: random
  protocol: open
  seed: 0
  thumbnails: true
