format: 1
name: earliest
dataset: demo
fingerprint: 0af680ae785653f6
generation_fingerprint: 1f02fd1fa5305719
description: The earliest shot first.
command: pvtg-bench run earliest --data demo --thumbnails --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: earliest
  protocol: open
  seed: 0
  thumbnails: true
