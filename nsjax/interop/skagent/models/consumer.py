"""`skagent.models.consumer`."""

import copy

from nsjax.envs.economic import RBlock, models

calibration = models.CONSUMER.calibration | models.CONSUMER.unused
consumption_block_normalized, portfolio_block, tick_block = copy.deepcopy(
    (models.CONSUMPTION, models.PORTFOLIO, models.TICK)
)
cons_problem = RBlock(blocks=[consumption_block_normalized, tick_block])
cons_portfolio_problem = RBlock(blocks=[consumption_block_normalized, portfolio_block, tick_block])
