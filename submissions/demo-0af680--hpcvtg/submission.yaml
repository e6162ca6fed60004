format: 1
name: hpcvtg
dataset: demo
fingerprint: 0af680ae785653f6
generation_fingerprint: 1f02fd1fa5305719
description: A collage of stage 1's frames, laid out by a genetic search.
training_data: demo (synthetic), training split 2e09bde711db9b68
command: pvtg-bench run hpcvtg --data demo --retriever pvtg-retriever --out SUBMISSION
adapted: 'Only the rule-based generator, with our own formulas and weights: the neural
  one needs human choices that were not released.'
recipe:
  method: hpcvtg
  protocol: open
  seed: 0
  settings:
    insets: '2'
    population: '200'
    generations: '150'
  retriever: pvtg-retriever
  retriever_settings:
    epochs: '100'
    patience: '10'
    batch_size: '16'
    learning_rate: '0.0001'
    weight_decay: '0.0'
    history: '20'
    dimensions: '256'
    dropout: '0.1'
    centre: 'true'
    layers: '2'
    heads: '1'
    focal_alpha: '0.5'
    focal_gamma: '2.0'
    id_dropout: '0.5'
    start_as_comparison: 'true'
    visual_stream: 'true'
    id_stream: 'true'
    user_attention: 'true'
    two_way: 'true'
    summary: 'true'
    gate: 'true'
