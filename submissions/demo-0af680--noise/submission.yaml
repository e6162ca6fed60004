format: 1
name: noise
dataset: demo
fingerprint: 0af680ae785653f6
generation_fingerprint: 1f02fd1fa5305719
description: A random frame, crop and colour cast for each user.
command: pvtg-bench run noise --data demo --out SUBMISSION
control: true
recipe:
  method: noise
  protocol: open
  seed: 0
