name: lake
env: FrozenLake-v1
drift:
  P: {update: DistributionDecrementUpdate, k: 0.025}
agents: [ClairvoyantOracle, StaleOracle]
episodes: 2
