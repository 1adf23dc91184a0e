# The SMDS paper's parameters. These are the defaults; change them to experiment.

batch_size: 1500          # sessions (section 5.1)

smds:
  min_size: 0.003         # minSize: a share of the batch, or a count from 1 up (section 5.3)
  min_similarity: 0.7     # minSim: a distance below 0.3 (section 4.4)
  length_tolerance: 0.2   # 80-120% of the cluster's first sequence (section 4.4)
  k: 0.3                  # the filter: a share of the cluster, or a count from 1 up (section 5.1)
  refresh_rank: 0.5       # realign when a newcomer ranks in the upper half (section 4.3)
  history_batches: 100000 # tail pruning
