format: 1
name: habit (epochs=3, dimensions=4)
dataset: custom
fingerprint: a2f916257206d08e
generation_fingerprint: 027a3ec78d872916
description: Where in a video people, and this user, tend to pick.
training_data: Stored (synthetic), training split 9fec6b39033bfaf8
command: pvtg-bench run habit --data custom --set epochs=3 --set dimensions=4 --out
  SUBMISSION
pixel_blind: true
recipe:
  method: habit
  protocol: open
  seed: 0
  settings:
    epochs: 3
    patience: 4
    batch_size: 64
    learning_rate: 0.003
    weight_decay: 0.0
    history: 20
    dimensions: 4
