"""The Transformers model. Importing this package registers it with the Auto classes and adds its pipeline."""

from .configuration_netra import NetraConfig
from .modeling_netra import NetraForTextRecognition
from .pipeline_netra import TextRecognitionPipeline
from .registration import register_auto_classes

__all__ = ["NetraConfig", "NetraForTextRecognition", "TextRecognitionPipeline"]

register_auto_classes()
