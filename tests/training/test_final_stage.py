"""The switch to the final degradation styles."""

import pytest

from netra_ocr.synthesis.generator import DataMixture, LineGenerator
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.training.callbacks import TrainingLimitCallback
from netra_ocr.training.final_stage import FinalStageSampler

pytestmark = pytest.mark.slow


def test_final_stage_sampler_switches_styles_at_final_share(sources):
    def sample_image(sampler):
        return sampler.sample(RandomGenerator(0), 1, None).image

    generator = LineGenerator(sources, DataMixture(styles={"fax": 1}, final_styles={"fax": 0, "clean": 1}))
    clean_generator = LineGenerator(sources, DataMixture(styles={"clean": 1}))
    limit = TrainingLimitCallback(minutes=None, max_steps=10, step=7)
    sampler = FinalStageSampler(generator, limit, final_share=0.2)
    assert sample_image(sampler) == sample_image(generator) != sample_image(clean_generator)

    limit.step = 8
    sampler.on_step_end(None, None, None)
    assert sample_image(sampler) == sample_image(clean_generator)
