format: 1
name: similarity
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: Closeness to the user's history, else to the title.
command: pvtg-bench run similarity --data custom --thumbnails --out SUBMISSION
recipe:
  method: similarity
  protocol: open
  seed: 0
  thumbnails: true
