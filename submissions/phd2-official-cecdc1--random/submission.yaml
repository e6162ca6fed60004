format: 1
name: random
dataset: phd2-official
fingerprint: cecdc1a7f9b6ca9c
description: Shots in random order.
command: pvtg-bench run random --data phd2-official --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: random
  protocol: paper
  seed: 0
