format: 1
name: hpcvtg
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: A collage of stage 1's frames, laid out by a genetic search.
command: pvtg-bench run hpcvtg --data custom --retriever similarity --out SUBMISSION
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
  retriever: similarity
