format: 1
name: pvtg-small
dataset: custom
fingerprint: 36c95bcc8c8838b3
generation_fingerprint: 361c824eb4ac289f
description: 'PVTG''s pipeline on a CPU: SmolVLM-256M and a photographic editor.'
command: pvtg-bench run pvtg-small --data custom --retriever similarity --out SUBMISSION
adapted: SmolVLM-256M answers short questions in place of Qwen3.5-27B's plan and verdict,
  a photographic editor stands in for diffusion, and SigLIP measures style.
notes:
  editor: photographic
  style_prototypes: 0b961186, from demo (synthetic)
  language_model: HuggingFaceTB/SmolVLM-256M-Instruct
recipe:
  method: pvtg-small
  protocol: open
  seed: 0
  settings:
    top_k: '3'
    levels: '4'
    level: predicted
    retries: '1'
    accepted_grade: '3'
    variants: '2'
    caption: 'true'
  retriever: similarity
