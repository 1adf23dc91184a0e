# DynaWeb with the settings of section 6 of its paper, and none of the repairs that can be
# switched off. For comparison: it is much slower, and no more accurate. See docs/dynaweb.md.
dynaweb:
  population: 50
  subchromosomes: 5
  generations: 50
  stop_early: false
  selection: roulette
  aggregation: maximum
  crossover: specialised
  crossover_rate: 0.9
  activation_mutation_rate: 0.05
  min_scale: 0.05  # equations 3 and 4, clamped
  max_scale: 0.1
  injection_rate: 0.3
  covering_rate: 0
  refinement_rate: 0
  recall: false
