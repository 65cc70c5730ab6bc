"""Hugging Face Trainer, recorded by its callback. Arguments: the step to die after."""

import sys
from pathlib import Path

from chiphours.integrations.transformers import GoodputCallback
from hf_trainer import train

train(Path(), int(sys.argv[1]), lambda: [GoodputCallback("trainer")])
