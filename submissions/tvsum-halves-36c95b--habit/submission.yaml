format: 1
name: habit
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: Where in a video people, and this user, tend to pick.
training_data: tvsum-halves, histories only
command: pvtg-bench run habit --data custom --thumbnails --out SUBMISSION
pixel_blind: true
notes:
  validation: There was no validation split, so a tenth of the users stood in.
recipe:
  method: habit
  protocol: open
  seed: 0
  settings:
    epochs: '30'
    patience: '4'
    batch_size: '64'
    learning_rate: '0.003'
    weight_decay: '0.0'
    history: '20'
    dimensions: '32'
  thumbnails: true
