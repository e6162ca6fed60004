format: 1
name: random
dataset: demo
fingerprint: 0af680ae785653f6
generation_fingerprint: 1f02fd1fa5305719
description: Shots in random order.
command: pvtg-bench run random --data demo --thumbnails --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: random
  protocol: open
  seed: 0
  thumbnails: true
