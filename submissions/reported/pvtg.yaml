format: 1
source: "“What Would You Click? Personalized Video Thumbnail Generation with Preference-aware Highlight Retrieval”"
link: https://github.com/hezy18/PVTG
tables:
  - place: Table 1
    dataset: phd2
    task: retrieval
    note: >-
      The paper's own 8:1:1 split of users. Every nMSD here is worse than chance (0.34) by the
      paper's formula, so these may follow the older, duration-based one.
    columns: [mAP ↑, R@1 ↑, R@3 ↑, R@5 ↑, R@10 ↑, nMSD ↓]
    rows:
      HighlightMe: [0.11, 0.08, 0.17, 0.24, 0.41, 64.21%]
      PR-Net: [0.15, 0.10, 0.21, 0.31, 0.51, 58.63%]
      PAC-Net: [0.18, 0.12, 0.26, 0.37, 0.56, 55.20%]
      ShowMe: [0.23, 0.16, 0.34, 0.47, 0.68, 45.21%]
      KuaiHL: [0.22, 0.15, 0.33, 0.44, 0.65, 47.50%]
      PVTG: [0.28, 0.19, 0.39, 0.51, 0.71, 38.42%]
  - place: Table 1
    dataset: eegsvrec
    task: retrieval
    note: >-
      One 8:1:1 split of the 30 users. Measured entries use ten folds, and take engagement from
      band power.
    columns: [mAP ↑, R@1 ↑, R@3 ↑, R@5 ↑, R@10 ↑, nMSD ↓]
    rows:
      HighlightMe: [0.21, 0.13, 0.32, 0.42, 0.61, 52.41%]
      PR-Net: [0.30, 0.20, 0.52, 0.65, 0.80, 51.52%]
      PAC-Net: [0.38, 0.30, 0.66, 0.75, 0.86, 34.66%]
      ShowMe: [0.46, 0.20, 0.52, 0.70, 0.89, 37.56%]
      KuaiHL: [0.24, 0.20, 0.43, 0.58, 0.74, 46.25%]
      PVTG: [0.60, 0.39, 0.67, 0.78, 0.92, 31.99%]
  - place: Table 2
    dataset: phd2
    task: generation
    note: >-
      A sample of 800 users. LPIPS and DINO-Sim are of the base frame.
    columns: [NIMA ↑, CLIP-IQA ↑, LPIPS ↓, DINO-Sim ↑]
    rows:
      ClickorNot: [4.35, 0.67, 0.61, 0.45]
      KuaiHL: [4.26, 0.70, 0.58, 0.48]
      ShowMe: [4.25, 0.69, 0.59, 0.45]
      PosterO: [4.58, 0.68, 0.58, 0.47]
      HPCVTG: [4.77, 0.61, 0.58, 0.47]
      PVTG: [5.11, 0.74, 0.58, 0.47]
  - place: Table 2
    dataset: eegsvrec
    task: generation
    note: >-
      A sample of 10 videos for each of 30 users. LPIPS and DINO-Sim are of the base frame.
    columns: [NIMA ↑, CLIP-IQA ↑, LPIPS ↓, DINO-Sim ↑, IUD ↑]
    rows:
      ClickorNot: [4.86, 0.72, 0.57, 0.49, 0.00]
      KuaiHL: [4.77, 0.71, 0.56, 0.47, 0.03]
      ShowMe: [4.82, 0.73, 0.45, 0.56, 0.00]
      PosterO: [4.92, 0.70, 0.45, 0.56, 0.00]
      HPCVTG: [5.01, 0.71, 0.45, 0.56, 0.00]
      PVTG: [5.19, 0.75, 0.45, 0.56, 0.15]
  - place: Table 3
    dataset: eegsvrec
    task: generation
    note: >-
      Ablations: random frames in place of retrieval (PHR), no editing (PTG), and one intensity
      for every user (PIP).
    columns: [NIMA ↑, CLIP-IQA ↑, LPIPS ↓, DINO-Sim ↑, IUD ↑]
    rows:
      PVTG: [5.19, 0.75, 0.45, 0.56, 0.15]
      w/o PHR: [4.95, 0.71, 0.57, 0.48, 0.10]
      w/o PTG: [4.82, 0.71, 0.45, 0.56, 0.00]
      w/o PIP: [4.88, 0.70, 0.45, 0.56, 0.10]
  - place: Table 4
    dataset: PVTG user study
    task: preference
    note: >-
      Click shares of 30 participants, with 20 videos each. PVTG entered a candidate for each
      editing intensity, so random clicks would favour it too.
    columns: [Top-1 ↑, Top-2 ↑, Top-3 ↑]
    rows:
      Original: [7.60%, 7.60%, 8.00%]
      ClickorNot: [7.60%, 9.00%, 10.20%]
      ShowMe: [8.30%, 8.50%, 8.40%]
      KuaiHL: [7.40%, 7.50%, 7.80%]
      HPCVTG: [1.20%, 1.00%, 1.00%]
      PosterO: [4.50%, 5.80%, 6.00%]
      PVTG: [63.30%, 60.60%, 58.70%]
  - place: Table 5
    dataset: PVTG user study
    task: generation
    note: >-
      The thumbnails of the study's 30 participants.
    columns: [NIMA ↑, CLIP-IQA ↑, DINO-Sim ↑, LPIPS ↓, IUD ↑]
    rows:
      Original: [4.76, 0.74, 0.46, 0.57, 0.00]
      ClickorNot: [4.75, 0.73, 0.44, 0.56, 0.00]
      KuaiHL: [4.66, 0.72, 0.45, 0.56, 0.00]
      ShowMe: [4.62, 0.69, 0.42, 0.57, 0.01]
      PosterO: [4.77, 0.69, 0.60, 0.41, 0.11]
      HPCVTG: [4.94, 0.68, 0.60, 0.41, 0.10]
      PVTG: [5.20, 0.75, 0.60, 0.41, 0.21]
