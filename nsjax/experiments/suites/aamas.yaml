# The three examples of the AAMAS 2026 competition on NS-Gym, at its three levels, and an experiment for each track.
# The competition published no formulas and no holdout set, so the tracks' measures are nsjax's own.
episodes: 10
seed: 42
notification: [none, basic, detailed]
experiments:
  - name: example-lake
    <<: &lake
      env: FrozenLake-v1
      drift:
        P: {update: DistributionDecrementUpdate, k: 0.025}
    agents:
      - &search {name: MCTS, num_simulations: 100, rollout_depth: 50, c: 1.4, gamma: 0.99}
      - ClairvoyantOracle

  - name: example-cartpole
    <<: &cartpole
      env: CartPole-v1
      drift:
        masspole: {update: IncrementUpdate, k: 0.1}
        gravity: {update: RandomWalk, scheduler: {name: PeriodicScheduler, period: 3}}
    agents: [*search]

  # As in NS-Gym 1.0.12, its one update would leave no mass and is refused, so nothing drifts.
  - name: example-ant
    env: Ant-v5
    drift:
      torso_mass:
        update: ExponentialDecay
        decay_rate: 0.9
        compound: true
        scheduler: {name: PeriodicScheduler, period: 500, start: 100, end: 500}
    agents:
      - {name: PPO, steps: 2000000, notified: false}
      - {name: SAC, steps: 200000, notified: false}

  # Regret, and the time to recover from a change at an unknown step: here a load of 3 kg.
  - name: track-adaptability
    <<: &shock
      env: Ant-v5
      episodes: 100
      drift:
        torso_mass:
          update: Between
          first: IncrementUpdate(DiscreteScheduler([100]), k=3)
          second: IncrementUpdate(DiscreteScheduler([500]), k=3)
      agents:
        - {name: PPO, label: frozen PPO, steps: 2000000, train_on: stationary}
        - {name: PPO, steps: 2000000}
    notification: none

  # The mean return under drift.
  - name: track-performance
    <<: *cartpole
    episodes: 100
    notification: [none, basic]
    agents: [*search, PPO]

  # The return that a frozen policy keeps just after a change.
  - name: track-resilience
    <<: *shock
    notification: detailed

  # The steps and the time to a solution.
  - name: track-efficiency
    <<: *cartpole
    episodes: 100
    notification: [none, basic]
    solved: 200
    agents: [PPO, DoubleDQN]
