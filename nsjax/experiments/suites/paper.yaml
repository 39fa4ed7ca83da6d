# The settings behind the NS-Gym paper (arXiv 2501.09646), as the scripts at its tag submission/ns_gym_v0 have them.
notification: [none, detailed]
experiments:
  - name: lake-single-mcts
    <<: &single_lake
      env: FrozenLake-v1
      options: {modified_rewards: {H: -1}}
      params: {P: [0.7, 0.15, 0.15]}
      max_episode_steps: 1000
      drift:
        P: {update: Intended, inner: {update: Replay, series: [{sweep: [0.4, 0.5, 0.6, 0.8, 0.9, 1]}]}}
    agents:
      - {name: MCTS, num_simulations: 3000, rollout_depth: 500, c: 1.41421356, gamma: 0.99}

  - name: lake-single-others
    <<: *single_lake
    notification: none
    agents:
      - ClairvoyantOracle
      - CurrentOracle
      - StaleOracle
      - {name: DoubleDQN, train_on: stationary}

  # The notebooks' hole costs 1 without notification, and nothing with it.
  - name: lake-continuous-mcts
    <<: &continuous_lake
      env: FrozenLake-v1
      options: {modified_rewards: {H: -1}}
      max_episode_steps: 1000
      drift:
        P: {update: DistributionDecrementUpdate, k: 0.2, scheduler: {name: DiscreteScheduler, event_list: [1, 2, 3]}}
    notification: none
    agents: &lake_searches
      - {name: MCTS, num_simulations: [25, 100, 1000, 3000], rollout_depth: 500, c: 1.41421356, gamma: 0.99}

  - name: lake-continuous-notified-mcts
    <<: *continuous_lake
    options: {}
    notification: detailed
    agents: *lake_searches

  - name: lake-continuous-others
    <<: *continuous_lake
    notification: none
    agents:
      - ClairvoyantOracle
      - CurrentOracle
      - StaleOracle
      - {name: PAMCTS, alpha: [0.25, 0.5, 0.75], search: {num_simulations: 1000, rollout_depth: 500, c: 1.41421356}}
      - {name: AlphaZero, search: {num_simulations: 100}}

  # At a discount of 0.5, float32 cannot see a fall that is more than 24 steps away.
  - name: cartpole-single-mcts
    <<: &cartpole
      env: CartPole-v1
      max_episode_steps: 2500
      precision: float64
    drift: &heavier
      masspole: {update: Replay, series: [{sweep: [1.0, 1.5]}]}
    episodes: 50
    agents: &cartpole_search
      - {name: MCTS, num_simulations: 300, rollout_depth: 500, c: 1.41421356, gamma: 0.5}

  - name: cartpole-continuous-mcts
    <<: *cartpole
    drift: &growing
      masspole: {update: IncrementUpdate, k: 0.1}
    episodes: 150
    agents: *cartpole_search

  - name: cartpole-single-others
    <<: *cartpole
    drift: *heavier
    episodes: 50
    notification: none
    agents: &cartpole_learner
      - {name: DoubleDQN, train_on: stationary}

  - name: cartpole-continuous-others
    <<: *cartpole
    drift: *growing
    episodes: 150
    notification: none
    agents: *cartpole_learner

  - name: cliff-single
    <<: &cliff
      env: CliffWalking-v1
      options: {modified_rewards: {G: 100}}
      max_episode_steps: 200
      agents:
        - ClairvoyantOracle
        - {name: MCTS, num_simulations: 1000, rollout_depth: 200, c: 1.414, gamma: 0.999}
    drift: &slippery
      P: {update: Intended, inner: {update: Replay, series: [{sweep: [0.4, 0.6, 0.8]}]}}

  - name: cliff-continuous
    <<: *cliff
    drift:
      P: {update: DistributionDecrementUpdate, k: 0.02, scheduler: {name: ContinuousScheduler, end: 10}}

  - name: bridge-single
    <<: &bridge
      env: Bridge-v0
      agents:
        - ClairvoyantOracle
        - {name: MCTS, num_simulations: 500, rollout_depth: 100, c: 1.414, gamma: 0.99}
        - RATS
    params: {P: [0.7, 0.15, 0.15]}
    drift: *slippery

  - name: bridge-continuous
    <<: *bridge
    drift:
      P: {update: DistributionDecrementUpdate, k: 0.1}

  - name: acrobot-single
    <<: &frozen_ppo
      notification: none
      episodes: 500
      agents:
        - {name: PPO, train_on: stationary}
    env: Acrobot-v1
    drift:
      LINK_MASS_1: {update: IncrementUpdate, k: -0.5, scheduler: &once {name: ContinuousScheduler, end: 0}}

  - name: acrobot-continuous
    <<: *frozen_ppo
    env: Acrobot-v1
    drift:
      LINK_MASS_1: {update: IncrementUpdate, k: 0.1}

  - name: pendulum-single
    <<: &frozen_pair
      <<: *frozen_ppo
      agents:
        - {name: PPO, train_on: stationary}
        - {name: DDPG, train_on: stationary, steps: 100000}
    env: Pendulum-v1
    drift:
      m: {update: IncrementUpdate, k: 1, scheduler: *once}

  - name: pendulum-continuous
    <<: *frozen_pair
    env: Pendulum-v1
    drift:
      m: {update: IncrementUpdate, k: 0.01}

  - name: car-single
    <<: *frozen_pair
    env: MountainCarContinuous-v0
    drift:
      power: {update: IncrementUpdate, k: 0.00075, scheduler: *once}

  - name: car-continuous
    <<: *frozen_pair
    env: MountainCarContinuous-v0
    drift:
      power: {update: GeometricProgression, r: 0.9}
