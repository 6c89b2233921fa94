"""The methods that train Pick."""

from sim_training.pick import method
from sim_training.pick.top_down import method as top_down

ALL = (method.METHOD, *top_down.ALL)
