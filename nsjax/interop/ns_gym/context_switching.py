"""How policies that were each trained in one context do in others."""

import json
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from nsjax.domains import count
from nsjax.errors import check_choice
from nsjax.files import replacing
from nsjax.interop.ns_gym import wrappers
from nsjax.interop.ns_gym.evaluate import episodes
from nsjax.interop.ns_gym.evaluate.episodes import calculate_sem
from nsjax.interop.ns_gym.schedulers import ContinuousScheduler
from nsjax.interop.ns_gym.update_functions import DistributionStepWiseUpdate, StepWiseUpdate


class _Bare(gymnasium.ObservationWrapper):
    """Shows the state alone."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.observation_space = env.unwrapped.observation_space

    def observation(self, observation: Any) -> Any:
        return observation["state"]


def make_env_with_context(
    env_name: str, context_value: float, context_parameter_name: str = "masscart", seed: int | None = None
) -> gymnasium.Env:
    """One parameter takes the value at the first step. On a grid it is the chance of the intended move."""
    families = {id: family for family in wrappers.FAMILIES for id in family.ids.values()}
    families["ns_gym/Bridge-v0"] = families.pop("Bridge-v0")
    family, once = families[check_choice("environment", env_name, families)], ContinuousScheduler(0, 0)
    if family.parameter_shape:
        others = family.parameter_shape[0] - 1
        name = "P" if context_parameter_name == "masscart" else context_parameter_name
        update = DistributionStepWiseUpdate(once, [[context_value, *[(1 - context_value) / others] * others]])
    else:
        name, update = context_parameter_name, StepWiseUpdate(once, [context_value])
    env = _Bare(family(gymnasium.make(env_name), {name: update}, True, True))
    if seed is not None:
        env.reset(seed=seed)
    return env


def run_context_episode(agent: Any, ns_env_instance: gymnasium.Env, num_episodes: int) -> tuple[float, float]:
    """The mean and the standard deviation of the returns."""
    returns = episodes.returns(ns_env_instance, agent, count("num_episodes", num_episodes))
    return float(np.mean(returns)), float(np.std(returns))


def eval_target_contexts(
    policy: Any,
    make_env_func_partial: Callable[..., gymnasium.Env],
    num_episodes_per_context: int,
    target_context_range: Sequence[float],
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the returns in each context."""
    scores = []
    for value in target_context_range:
        with make_env_func_partial(context_value=value) as env:
            scores.append(run_context_episode(policy, env, num_episodes_per_context))
    means, deviations = np.reshape(scores, (-1, 2)).T
    return means, deviations


def normalize_rewards_matrix(U_matrix_raw: Any) -> tuple[np.ndarray, float, float]:
    """Scaled to run from 0 to 1, with the least and the greatest entry."""
    matrix = np.asarray(U_matrix_raw, float)
    low, high = matrix.min(), matrix.max()
    return (matrix - low) / (high - low) if high > low else np.full_like(matrix, 0.5 * (low != 0)), low, high


def calculate_generalized_performance(
    agent_list: Sequence[Any],
    trained_agent_source_contexts: Sequence[float],
    make_env_func_partial: Callable[..., gymnasium.Env],
    num_episodes_per_eval_context: int,
    evaluation_target_context_range: Sequence[float],
    normalize: bool = True,
) -> tuple:
    """`U[agent, context]`, each agent's peak, and the mean and the standard error of each context's best.

    Then the same four of the normalised `U`, or `None`s, and the least and greatest return that scaled it.
    """
    setting = make_env_func_partial, num_episodes_per_eval_context, evaluation_target_context_range
    raw = np.array([eval_target_contexts(agent, *setting)[0] for agent in agent_list])
    if not normalize:
        return *_summary(raw), None, None, None, None, {}
    scaled, low, high = normalize_rewards_matrix(raw)
    return *_summary(raw), *_summary(scaled), {"min_reward_observed": low, "max_reward_observed": high}


def plot_performance_curves(
    U_matrix_to_plot: Any,
    eval_context_range: Sequence[float],
    train_source_contexts: Sequence[float],
    overall_perf_to_display: float,
    context_param_name: str,
    is_normalized: bool,
    output_filename: str | PathLike[str] | None = None,
) -> None:
    """Each agent's curve, and their upper envelope. With no file to write, it is shown."""
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(layout="constrained")
    for returns, source in zip(U_matrix_to_plot, train_source_contexts, strict=False):
        axes.plot(eval_context_range, returns, label=f"trained at {source:g}")
    axes.plot(eval_context_range, np.max(U_matrix_to_plot, axis=0), "k--", label="best of them")
    axes.set_xlabel(context_param_name, parse_math=False)
    axes.set_ylabel("normalised return" if is_normalized else "return")
    axes.set_title(f"Mean of the best: {overall_perf_to_display:.4g}")
    axes.legend()
    if output_filename is None:
        pyplot.show()
    else:
        with replacing(Path(output_filename)) as draft:
            figure.savefig(draft, format=draft.suffix[1:] or "png")
    pyplot.close(figure)


def save_metrics_to_file(
    filename: str | PathLike[str],
    U_matrix_raw: Any,
    peak_performances_raw: Any,
    overall_system_performance_raw: float,
    sem_overall_raw: float,
    U_matrix_normalized: Any,
    peak_performances_normalized: Any,
    overall_system_performance_normalized: float | None,
    sem_overall_norm: float | None,
    normalization_params: Mapping[str, float],
    source_contexts: Sequence[float],
    context_range: Sequence[float],
    args_dict: Mapping[str, Any],
) -> None:
    """A report for people to read, of what `calculate_generalized_performance` gives."""
    lines = [f"Settings: {json.dumps(dict(args_dict), default=str, ensure_ascii=False)}"]
    lines += [f"{name}: {value:g}" for name, value in (normalization_params or {}).items()]
    for title, matrix, peaks, mean, error in (
        ("Returns", U_matrix_raw, peak_performances_raw, overall_system_performance_raw, sem_overall_raw),
        (
            "Normalised returns",
            *(U_matrix_normalized, peak_performances_normalized),
            *(overall_system_performance_normalized, sem_overall_norm),
        ),
    ):
        if matrix is not None:
            lines += ["", f"{title}: the mean of each context's best is {mean:.4f} +/- {error:.4f}"]
            lines.append("\t".join(["trained at", "peak", *(f"{value:g}" for value in context_range)]))
            for source, peak, row in zip(source_contexts, peaks, matrix, strict=False):
                lines.append("\t".join([f"{source:g}", *(f"{value:.4f}" for value in (peak, *row))]))
    with replacing(Path(filename)) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")


def _summary(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    best = matrix.max(axis=0)
    return matrix, matrix.max(axis=1), float(best.mean()), calculate_sem(best)
