format: 1
name: highlightme
dataset: demo
fingerprint: 0af680ae785653f6
generation_fingerprint: 1f02fd1fa5305719
description: An autoencoder scores how representative each shot is. Not personalized.
training_data: demo (synthetic), training split 2e09bde711db9b68
command: pvtg-bench run highlightme --data demo --thumbnails --out SUBMISSION
adapted: Shot features in a chain replace its graphs of poses and faces, so its focus
  on people is lost. The loss and the layer sizes are ours.
recipe:
  method: highlightme
  protocol: open
  seed: 0
  settings:
    epochs: '100'
    patience: '10'
    batch_size: '16'
    learning_rate: '0.0001'
    weight_decay: '0.0'
    history: '20'
    dimensions: '256'
    dropout: '0.1'
    centre: 'true'
    sparsity: '0.1'
  thumbnails: true
