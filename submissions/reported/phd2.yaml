format: 1
source: the README of PHD² (García del Molino and Gygli, 2018)
link: https://github.com/gifs/personalized-highlights-dataset
tables:
  - place: Published results
    dataset: phd2-official
    task: retrieval
    note: >-
      All 850 test videos, scored frame by frame; measured entries cover the 844 of known length.
      Its mAP and nMSD are the metrics called Frame mAP and nMSD (duration) here.
    columns: [Frame mAP ↑, nMSD (duration) ↓, Recall@5 ↑]
    rows:
      PHD-GIFs: [16.68%, 40.26%, 30.71%]
      Video2GIF: [15.69%, 42.59%, 27.28%]
