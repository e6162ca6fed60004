format: 1
source: “A Multi-modal Deep Learning Model for Video Thumbnail Selection”
tables:
  - place: Table 3
    dataset: Yahoo videos
    task: generation
    note: >-
      The share of 71 test videos whose chosen frame is within that mean squared error of the
      video's own thumbnail. Neither method is personalized.
    columns: [P@500 ↑, P@750 ↑, P@1000 ↑]
    rows:
      Multimodal: [0.197, 0.408, 0.648]
      Song et al.: [0.113, 0.267, 0.601]
  - place: Table 4
    dataset: Yahoo videos
    task: generation
    note: The multimodal model learned from 700 videos here, and Song et al.'s from 1,100.
    columns: [P@500 ↑, P@750 ↑, P@1000 ↑]
    rows:
      Multimodal: [0.116, 0.387, 0.689]
      Song et al.: [0.189, 0.401, 0.621]
