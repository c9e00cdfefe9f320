"""Registration with Transformers. This is the only module here that imports `processing` and `tokenization`, and it
is not part of a checkpoint's remote code."""

from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoProcessor, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from netra_ocr.processing.image_processing_netra import NetraImageProcessor
from netra_ocr.processing.processing_netra import NetraProcessor
from netra_ocr.tokenization.tokenization_netra import NetraTokenizer

from .configuration_netra import NetraConfig
from .modeling_netra import NetraForTextRecognition
from .pipeline_netra import TextRecognitionPipeline

__all__ = ["register_auto_classes"]


def register_auto_classes() -> None:
    """Register the model with the Auto classes, and add the `text-recognition` pipeline."""
    AutoConfig.register(NetraConfig.model_type, NetraConfig)
    AutoModel.register(NetraConfig, NetraForTextRecognition)
    AutoTokenizer.register(NetraConfig, tokenizer_class=NetraTokenizer)
    AutoImageProcessor.register(NetraConfig, image_processor_classes={"pil": NetraImageProcessor})
    AutoProcessor.register(NetraConfig, NetraProcessor)
    PIPELINE_REGISTRY.register_pipeline(
        "text-recognition", pipeline_class=TextRecognitionPipeline, pt_model=AutoModel, type="image"
    )

    # These make `save_pretrained` also write each class's source and an `auto_map` entry, as remote code.
    NetraConfig.register_for_auto_class()
    NetraForTextRecognition.register_for_auto_class("AutoModel")
    NetraTokenizer.register_for_auto_class()
    NetraImageProcessor.register_for_auto_class()
    NetraProcessor.register_for_auto_class()
