format: 1
name: constant
dataset: demo
fingerprint: 0af680ae785653f6
generation_fingerprint: 1f02fd1fa5305719
description: 'One score for every shot: exactly chance.'
command: pvtg-bench run constant --data demo --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: constant
  protocol: open
  seed: 0
