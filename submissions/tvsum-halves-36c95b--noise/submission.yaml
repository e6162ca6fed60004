format: 1
name: noise
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: A random frame, crop and colour cast for each user.
command: pvtg-bench run noise --data custom --out SUBMISSION
control: true
recipe:
  method: noise
  protocol: open
  seed: 0
