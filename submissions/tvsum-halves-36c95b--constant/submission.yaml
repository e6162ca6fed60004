format: 1
name: constant
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: 'One score for every shot: exactly chance.'
command: pvtg-bench run constant --data custom --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: constant
  protocol: open
  seed: 0
