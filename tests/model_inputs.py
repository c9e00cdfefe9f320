"""Line images and generation options that the tests of the Transformers model share."""

from rendering import ENGLISH, KHMER, render_line

TEXTS = [KHMER[0], "ខ្មែរ", KHMER[5], ENGLISH[0], "2020"]
IMAGES = [render_line(text) for text in TEXTS]
GENERATION_OPTIONS = [{}, {"num_beams": 3}, {"blockwise": True}]
# Each has at least 200 characters.
LONG_TEXTS = {"khmer-2-7": " ".join(KHMER[2:7]), "khmer-4-10": " ".join(KHMER[4:10]), "english": " ".join(ENGLISH)}
# Its image has more than `max_chunks` chunks.
OVERLONG_TEXT = " ".join(2 * KHMER)


def generate_texts(model, processor, images, **options):
    token_ids = model.generate(**processor(images=images, return_tensors="pt"), **options)
    return processor.batch_decode(token_ids, skip_special_tokens=True)
