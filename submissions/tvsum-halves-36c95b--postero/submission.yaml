format: 1
name: postero
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: A collage of stage 1's frames, laid out in SVG by a language model.
command: pvtg-bench run postero --data custom --retriever similarity --out SUBMISSION
adapted: The subject mask stands in for the intent U-Net, our own example layouts
  for annotated posters, and the protocol's language model for Llama 3.1.
notes:
  language_model: HuggingFaceTB/SmolVLM-256M-Instruct
recipe:
  method: postero
  protocol: open
  seed: 0
  settings:
    insets: '2'
    examples: '5'
    samples: '10'
    temperature: '0.7'
    language_model: ''
  retriever: similarity
