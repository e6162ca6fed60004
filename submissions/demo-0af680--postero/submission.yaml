format: 1
name: postero
dataset: demo
fingerprint: 0af680ae785653f6
generation_fingerprint: 1f02fd1fa5305719
description: A collage of stage 1's frames, laid out in SVG by a language model.
training_data: demo (synthetic), training split 2e09bde711db9b68
command: pvtg-bench run postero --data demo --retriever pvtg-retriever --out SUBMISSION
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
