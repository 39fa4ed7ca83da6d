"""NASim's agents."""

from nsjax.interop.nasim.agents import bruteforce_agent, dqn_agent, ql_agent, random_agent

__all__ = ["bruteforce_agent", "dqn_agent", "ql_agent", "random_agent"]
