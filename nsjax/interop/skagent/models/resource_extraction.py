"""`skagent.models.resource_extraction`, without its threshold rule, which is not optimal for this block."""

import copy

from nsjax.envs.economic.models import EXTRACTION

calibration = dict(EXTRACTION.calibration)
resource_extraction_block = copy.deepcopy(EXTRACTION.block)
