format: 1
name: painted
dataset: custom
fingerprint: a2f916257206d08e
generation_fingerprint: 027a3ec78d872916
recipe:
  method: Painter
  protocol: open
  seed: 0
