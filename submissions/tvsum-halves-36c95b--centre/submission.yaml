format: 1
name: centre
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: The shot nearest the middle of the video first.
command: pvtg-bench run centre --data custom --thumbnails --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: centre
  protocol: open
  seed: 0
  thumbnails: true
