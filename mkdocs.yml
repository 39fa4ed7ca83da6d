site_name: nsjax
site_dir: build/site
exclude_docs: "*.py"
theme:
  name: material
  font: false
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            docstring_style: null
nav:
  - index.md
  - Environments: [model.md, drift.md, environments.md, robots.md, backends.md, networks.md, economic-models.md, rollouts.md, rendering.md]
  - Agents: [planning.md, planners.md, oracles.md, training.md, training-under-drift.md, checkpoints.md, devices.md]
  - Studies: [experiments.md, analysis.md, commands.md]
  - Other libraries: [adapters.md, ns-gym.md]
  - Results: [benchmarks.md, scores.md, leaderboard.md]
  - Developing: [extending.md, architecture.md, development.md]
  - api.md
