# One kind of drift for each family of environments.
notification: [none, detailed]
experiments:
  - name: lake-regimes
    env: FrozenLake-v1
    options: {modified_rewards: {H: -1}}
    drift:
      P:
        update: RegimeSwitching
        values: [[1, 0, 0], [0.4, 0.3, 0.3]]
        transitions: [[0.7, 0.3], [0.05, 0.95]]
    episodes: 256
    agents: [Random, StaleOracle, CurrentOracle, ClairvoyantOracle, {name: MCTS, num_simulations: 300}, RATS, PPO]

  - name: cartpole-walks
    env: CartPole-v1
    drift:
      length:
        update: Correlated
        loadings: 0.9
        inner: {update: BoundedRandomWalk, mu: 0.01, sigma: 0.05, lo: 0.2, hi: 5}
      force_mag:
        update: Correlated
        loadings: -0.9
        inner: {update: BoundedRandomWalk, mu: -0.02, sigma: 0.2, lo: 1, hi: 20}
    agents: [Random, {name: MCTS, c: 20}, {name: PPO, label: frozen PPO, train_on: stationary}, PPO]

  - name: pendulum-late-news
    env: Pendulum-v1
    drift:
      m: {update: CyclicUpdate, value_list: [0.3, 2], scheduler: {name: PeriodicScheduler, period: 50, start: 50}}
    monitor: {delay: [0, 10, 40]}
    notification: detailed
    agents: [MPPI]

  - name: hopper-payload
    env: Hopper-v5
    drift:
      torso_mass: {update: IncrementUpdate, k: 4, scheduler: {name: DiscreteScheduler, event_list: [100]}}
    notification: none
    agents:
      - Random
      - {name: PPO, label: frozen PPO, train_on: stationary, steps: 2000000}
      - {name: PPO, steps: 2000000}

  - name: network-patching
    env: nasim/tiny-hard
    options: {fully_obs: true}
    max_episode_steps: 100
    drift:
      exploit_success: {update: GeometricProgression, r: 0.9}
    agents: [Random, {name: MCTS, num_simulations: 200, rollout_depth: 30, c: 30, gamma: 0.9}]

  - name: economy-recessions
    env: skagent/D-4
    drift:
      y: {update: RegimeSwitching, values: [1, 0.5], transitions: [[0.95, 0.05], [0.2, 0.8]]}
    agents: [Random, {name: MPPI, gamma: 0.92}, {name: PPO, gamma: 0.92}]
