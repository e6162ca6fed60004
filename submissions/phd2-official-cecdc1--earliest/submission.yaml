format: 1
name: earliest
dataset: phd2-official
fingerprint: cecdc1a7f9b6ca9c
description: The earliest shot first.
command: pvtg-bench run earliest --data phd2-official --out SUBMISSION
control: true
pixel_blind: true
recipe:
  method: earliest
  protocol: paper
  seed: 0
